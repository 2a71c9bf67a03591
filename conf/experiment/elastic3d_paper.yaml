# @package _global_
# Liu et al. (2024): 3D composites. All are labelled first, which is cached and resumable.
defaults:
  - override /features: two_point
  - override /model: gp_paper_components
  - override /sampler: igs
  - override /dataset: composites3d

initial: 10
batch: 1
budget: 1600
diagnostics: [wasserstein, entropy, full_data]
dataset:
  split: paper
