# @package _global_
# Liu et al. (2024): solar cells with five known features, on the authors' splits.
defaults:
  - override /features: descriptors_known
  - override /model: gp_paper
  - override /sampler: igs
  - override /dataset: opv

initial: 10
batch: 1
budget: 500
diagnostics: [wasserstein, entropy, full_data]
paper_scaling: true  # standardises the target over all rows, test rows too, as published
dataset:
  split: paper
