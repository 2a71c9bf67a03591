# @package _global_
# Band gaps of photonic cells from the live solver, in well under a minute.
defaults:
  - override /dataset: photonic_natural

initial: 10
batch: 10
budget: 100
dataset:
  n: 2000
  test_size: 600
