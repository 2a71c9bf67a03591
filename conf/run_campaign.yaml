# On a campaign's folder: simulate what it asks for, beginning with the pending ids.
# The folder keeps the oracle and the limits, so `fewsim run dir=DIR` resumes.
#
# Example: fewsim run dir=outputs/mine oracle=command oracle.command='./sim {input}' budget=100

defaults:
  - _hydra
  - _self_
  - oracle: null
  - logger: wandb

dir: ???  # a campaign's folder
oracle: null  # null takes the one given last
budget: 100  # labelled ids in all
batch: 5  # the fewest ids to ask for at once
stop_error: null  # end early, once estimated_mae has stayed at or under this
stop_seconds: null  # ask for no more once the simulations' time reaches this
device: auto  # auto, cpu or cuda
