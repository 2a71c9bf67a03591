choices:
  features: raw
  model: gp
  sampler: variance_reduction
  experiment: null
  dataset: campaign
features:
  _target_: fewsim.learning.features.Raw
  keep: null
model:
  _target_: fewsim.models.gp.surrogate.GaussianProcess
  smoothness: 1.5
  per_feature: true
  trend: true
  hyperpriors: true
  warp: true
  noise: null
  standardise_inputs: true
  standardise_on_hidden_labels: false
  target_unit: null
  refit_growth: 0.1
sampler:
  _target_: fewsim.samplers.conditioning.VarianceReduction
  references: 400
  shortlist: 10000
symmetry: []
target: y
targets:
- y
goal: null
seed: 0
initial: 10
data:
  rows: 40
  test_rows: 0
  target_std: null
  checksums: {}
  columns:
  - x0
  - x1
