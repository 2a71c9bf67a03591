# Farthest from the labelled rows in the features.
_target_: fewsim.samplers.greedy.Greedy
inputs: true
outputs: false
