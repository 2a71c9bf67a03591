# As slurm, with a GPU for each job. `launcher=slurm_gpu` implies device=cuda.
defaults:
  - slurm

gres: gpu:1  # or with a type, such as gpu:a100:1
cpus_per_task: 8  # the built-in solvers run on the CPUs
mem_gb: 32
