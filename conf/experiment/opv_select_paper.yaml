# @package _global_
# Liu et al. (2024): solar cells, with a random forest that selects among the 21 descriptors.
defaults:
  - override /features: descriptors
  - override /model: gp_paper_select
  - override /sampler: igs
  - override /dataset: opv

initial: 10
batch: 1
budget: 500
diagnostics: [wasserstein, entropy, full_data]
paper_scaling: true  # standardises the target over all rows, test rows too, as published
dataset:
  split: paper
