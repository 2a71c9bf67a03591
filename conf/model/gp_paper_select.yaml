# The GP of Liu et al. (2024) on features that a random forest selects again and again.
defaults:
  - gp_paper@model
  - _self_

_target_: fewsim.models.selection.ForestSelection
every: 10  # labels between selections
importance: 0.98  # features are kept until their importances sum past this
trees: 100
forest_seed: 99
