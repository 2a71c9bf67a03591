dir: fourier_net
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
  _target_: fewsim.photonics.invariants.FourierInvariants
  keep: null
model:
  _target_: fewsim.models.network.surrogate.NetworkSurrogate
  device: cpu
  threads: 1
  backbone:
    _target_: fewsim.models.network.backbones.MLP
    widths:
    - 8
    - 8
    symmetries:
      _target_: fewsim.photonics.invariants.symmetry_permutations
    emphasis:
      _target_: fewsim.photonics.link.fourier_emphasis
  augmentation: null
  last_layer: exact
  kl_reduction: mean
  scale_target: true
  parts:
    _target_: fewsim.photonics.link.gap_parts
    _partial_: true
  process_share: 0.8
  members: 1
  dropout: 0.0
  dropout_masks: 32
  steps: 40
  batch_size: 64
  optimiser: adamw
  learning_rate: 0.01
  weight_decay: 0.01
  compile: false
  bfloat16: false
sampler:
  _target_: fewsim.samplers.conditioning.VarianceReduction
  references: 400
  shortlist: 10000
logger: null
choices:
  experiment: null
  dataset: photonic_natural
  generator: level_set
  features: fourier
  oracle: tm_bands
  model: fourier_net
  sampler: variance_reduction
data:
  rows: 40
  test_rows: 10
  target_std: 0.9633337542423914
  checksums:
    pool: a9dea8833be4a9505a348927fe0f82649735eba2b7b76ee7f330773b05a256e8
