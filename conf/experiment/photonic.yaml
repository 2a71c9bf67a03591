# @package _global_
# Band gaps of the balanced photonic pool, with as few labels as we can.
defaults:
  - override /dataset: photonic_balanced

initial: 5
batch: 5
budget: 250
dataset:
  test_size: 1500
