# Farthest from the labelled rows in the product of both distances.
_target_: fewsim.samplers.greedy.Greedy
inputs: true
outputs: true
