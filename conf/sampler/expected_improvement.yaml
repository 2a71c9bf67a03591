# Search for the best structures; goal=maximize or goal=minimize chooses it.
_target_: fewsim.samplers.search.ExpectedImprovement
goal: ${goal}  # null maximizes
winners: 10  # how many of the best are sought; 1 is the classical rule
