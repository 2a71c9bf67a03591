# Predict new structures, with 90% intervals, from the model in a run folder.
#
# Example: fewsim predict dir=outputs/gaps structures=cells.npz out=predictions.csv

defaults:
  - _hydra
  - _self_

dir: ???  # a run folder
structures: null  # a file or a folder
table: null  # or a feature table
out: ???  # a .csv file
device: auto  # auto, cpu or cuda
