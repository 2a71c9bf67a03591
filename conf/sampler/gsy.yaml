# Farthest from the labelled rows in the predicted target.
_target_: fewsim.samplers.greedy.Greedy
inputs: false
outputs: true
