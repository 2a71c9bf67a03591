dir: cnn_paper
target: gap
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
  _target_: fewsim.photonics.cells.LevelSetCells
  resolution: 16
  min_permittivity: 1.0
  max_permittivity: 20.0
oracle:
  _target_: fewsim.photonics.oracle.TMBands
  k_grid: refined
dataset:
  structures: null
  table: null
  labels: null
  test_size: 10
  group_by: []
  split: random
  published: null
  n: 40
  seed: 3
features:
  _target_: fewsim.learning.features.Raw
  keep: null
model:
  _target_: fewsim.models.network.surrogate.NetworkSurrogate
  device: cpu
  threads: null
  backbone:
    _target_: fewsim.models.network.backbones.CNN
    channels:
    - 2
    - 3
    width: 6
  augmentation:
    _target_: fewsim.photonics.augmentation.LatticeSymmetries
  last_layer: mean_field
  kl_reduction: mean
  scale_target: false
  parts: null
  members: 1
  dropout: 0.0
  dropout_masks: 32
  epochs: 15
  batch_size: 64
  optimiser: adadelta
  learning_rate: 0.1
  weight_decay: 0.0
  compile: true
  bfloat16: true
sampler:
  _target_: fewsim.samplers.ranking.Uncertainty
logger: null
choices:
  experiment: null
  dataset: photonic_natural
  generator: level_set
  features: raw
  oracle: tm_bands
  model: cnn_paper
  sampler: uncertainty
data:
  rows: 40
  test_rows: 10
  target_std: 0.9633337542423914
  checksums:
    pool: a9dea8833be4a9505a348927fe0f82649735eba2b7b76ee7f330773b05a256e8
