# @package _global_
# The 1,708 solar cells of Liu et al. (2024): 21 descriptors and the short-circuit current.
defaults:
  - override /features: descriptors

target: jsc
dataset:
  published: solar_cells
