# @package _global_
# Band gaps of photonic cells from the live solver, in about a minute.
defaults:
  - override /sampler: maxdet
  - override /dataset: photonic_natural

initial: 25
batch: 25
budget: 150
dataset:
  n: 2000
  test_size: 400
