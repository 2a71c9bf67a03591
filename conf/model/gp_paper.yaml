# The GP of Liu et al. (2024): one length scale by maximum likelihood, unit variance, no noise.
defaults:
  - gp
  - _self_

per_feature: false
trend: false
hyperpriors: false
warp: false
noise: 1.0e-10
refit_growth: 0.05
standardise_on_hidden_labels: ${oc.select:paper_scaling,false}  # set by the paper experiments
