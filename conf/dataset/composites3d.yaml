# @package _global_
# Random-field composites in 3D, labelled by the elastic solver.
defaults:
  - override /generator: composites3d
  - override /features: spectral
  - override /oracle: elastic

target: c11
dataset:
  n: 8900
