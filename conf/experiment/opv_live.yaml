# @package _global_
# Solar cells from scratch: Cahn-Hilliard morphologies, their descriptors and the live solver.
defaults:
  - override /generator: cahn_hilliard
  - override /features: descriptors
  - override /oracle: drift_diffusion

target: jsc
initial: 6
batch: 2
budget: 60
dataset:
  n: 1708
  test_size: 100  # the solver labels these too
