# @package _global_
# The stiffness of 2D composites, with as few labels as we can.
defaults:
  - override /dataset: composites

initial: 5
batch: 1
budget: 50
