# Learn a target from few labels; the same command resumes or extends the run.
# With -m, each job of the sweep gets a folder under dir. launcher=local, slurm or slurm_gpu says
# where the jobs run, and --config-dir DIR adds your own classes and YAML files.
#
# Example: fewsim run -m experiment=opv_paper sampler=random,igs seed=0,1,2 budget=60 dir=outputs/opv

defaults:
  - _hydra
  - _self_
  - generator: null
  - features: raw
  - oracle: null
  - model: gp
  - sampler: variance_reduction
  - logger: wandb
  - dataset: files
  - experiment: null

dir: null  # the run folder; by default a new one under outputs/
target: null  # the value to learn; datasets and experiments name theirs
seed: 0  # of the split, the first batch, the model and the sampler
initial: 10  # labels in the random first batch
batch: 5  # labels in each later round
budget: 100  # labels in all
stop_error: null  # end early, once estimated_mae has stayed at or under this
stop_seconds: null  # end after the round in which the simulations' time reaches this
goal: null  # maximize or minimize: search for the best structures in place of mapping them all
device: auto  # auto, cpu or cuda
diagnostics: []  # costly metrics to add: wasserstein, entropy, full_data
generator: null  # chosen by the dataset
oracle: null  # chosen by the dataset; dataset.labels takes its place
dataset:
  structures: null  # your structures, in place of the dataset's
  table: null  # or your feature table, which may hold the target
  labels: null  # a table of id and values
  test_size: 0.2  # rows held out: a count or a fraction; may be 0
  group_by: []  # columns whose equal rows are held out together
  split: random  # or paper: the random streams of Liu et al. (2024)
  published: null  # solar_cells or composites
  n: 2000  # structures to generate
  seed: 0  # of the generated pool
