# @package _global_
# Liu et al. (2024): 2D composites. dataset=composites_generated gives the paper's 2,000.
defaults:
  - override /features: two_point
  - override /model: gp_paper_components
  - override /sampler: igs
  - override /dataset: composites

initial: 10
batch: 1
budget: 800
diagnostics: [wasserstein, entropy, full_data]
paper_convention: pymks  # of the elastic solver, where the pool is generated
dataset:
  split: paper
