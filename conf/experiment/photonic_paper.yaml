# @package _global_
# "Active learning for photonic crystals": the authors' CNN and protocol, on the balanced pool.
defaults:
  - override /features: raw
  - override /oracle: tm_bands_paper
  - override /model: cnn_paper
  - override /sampler: uncertainty
  - override /dataset: photonic_balanced

initial: 50
batch: 50
budget: 2500
dataset:
  test_size: 1500
