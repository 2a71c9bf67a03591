# @package _global_
# The stiffness of 3D composites, with as few labels as we can.
defaults:
  - override /dataset: composites3d

initial: 5
batch: 1
budget: 100
dataset:
  test_size: 200
