# Write the figures, tables and a page over every run under a folder.
#
# Example: fewsim report dir=outputs/opv

defaults:
  - _hydra
  - _self_

dir: ???  # a run folder, or a folder of them
metric: null  # the error that savings are read from: mae or mse; by default mse for gap, else mae
