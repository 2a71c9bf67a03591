# The largest predictive deviations.
_target_: fewsim.samplers.ranking.Uncertainty
