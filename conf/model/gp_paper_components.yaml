# The GP of Liu et al. (2024) on principal components, which keep their proportions.
defaults:
  - gp_paper
  - _self_

standardise_inputs: false
