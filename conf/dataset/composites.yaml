# @package _global_
# The 500 published two-phase composites of Liu et al. (2024), with C11 in GPa.
defaults:
  - override /features: spectral

target: c11
dataset:
  published: composites
