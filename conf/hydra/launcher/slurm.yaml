# A SLURM array on CPUs. A job that runs out of time or is preempted goes on from its last round.
defaults:
  - submitit_slurm

partition: null  # null is the cluster's default
account: null
qos: null
constraint: null
cpus_per_task: 4
mem_gb: 16
timeout_min: 240  # of one attempt
max_num_timeout: 20  # further attempts after the time limit; preemptions are not counted
signal_delay_s: 120  # a job is requeued this long before its limit
array_parallelism: 64  # jobs at once
setup: null  # shell lines to run first, such as ['module load cuda']
additional_parameters:  # further options of sbatch
  requeue: true
submitit_folder: ${hydra.sweep.dir}/%j
