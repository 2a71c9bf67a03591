# @package _global_
# Random-field composites, labelled by the elastic solver.
defaults:
  - override /generator: composites
  - override /features: spectral
  - override /oracle: elastic

target: c11
dataset:
  n: 2000
