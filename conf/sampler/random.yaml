# The baseline.
_target_: fewsim.samplers.ranking.Random
