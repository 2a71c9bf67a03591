# The GP of Liu et al. (2024) on principal components, which keep their proportions.
defaults:
  - gp_paper
  - _self_

standardise_inputs: false
standardise_on_hidden_labels: false
target_unit: 1000.0  # the authors fit the stress at a strain of 0.001, as it is
