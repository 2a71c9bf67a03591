# The label that takes the most variance from the pool.
_target_: fewsim.samplers.conditioning.VarianceReduction
references: 400  # candidates that stand for the pool
shortlist: 10000  # candidates scored each round, drawn from a larger pool
