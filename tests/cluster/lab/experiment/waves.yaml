# @package _global_
defaults:
  - override /generator: noise
  - override /features: row_means
  - override /oracle: wave
  - override /logger: csv

target: y
initial: 4
batch: 4
budget: 16
dataset:
  n: 60
  test_size: 10
