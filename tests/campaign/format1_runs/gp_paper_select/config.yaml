dir: gp_paper_select
target: c11
seed: 0
initial: 12
batch: 3
budget: 18
stop_error: null
stop_seconds: null
goal: null
device: cpu
diagnostics: []
generator:
  _target_: fewsim.microstructure.composites.Composites
  shape:
  - 15
  - 15
  grain_size:
  - 2
  - 6
  stiff_fraction:
  - 0.2
  - 0.8
oracle:
  _target_: fewsim.microstructure.elasticity.oracle.Elastic
  youngs_moduli:
  - 120.0
  - 2.4
  poisson_ratios: 0.3
  convention: physical
  order: 2
  tensor: false
  tolerance: 1.0e-05
  max_iterations: 5000
dataset:
  structures: null
  table: null
  labels: null
  test_size: 10
  group_by: []
  split: random
  published: null
  n: 40
  seed: 0
features:
  _target_: fewsim.microstructure.two_point.TwoPoint
  n_components: 5
  cutoff: 4
  periodic: true
  n_phases: 2
  pairs: null
model:
  model:
    _target_: fewsim.models.gp.surrogate.GaussianProcess
    smoothness: 1.5
    per_feature: false
    trend: false
    hyperpriors: false
    warp: false
    noise: 1.0e-10
    standardise_inputs: true
    standardise_on_hidden_labels: false
    target_unit: null
    refit_growth: 0.05
  _target_: fewsim.models.selection.ForestSelection
  every: 4
  importance: 0.98
  trees: 10
  forest_seed: 99
sampler:
  _target_: fewsim.samplers.greedy.Greedy
  inputs: true
  outputs: true
logger: null
choices:
  experiment: null
  dataset: composites_generated
  generator: composites
  features: two_point
  oracle: elastic
  model: gp_paper_select
  sampler: igs
data:
  rows: 40
  test_rows: 10
  target_std: 9.878765303784931
  checksums:
    pool: 325d88e88406cacd7be712e17cf1e1de427fc6b27246a41566c8c70ae2cd8084
