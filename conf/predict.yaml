# Predict new structures, with 90% intervals, from the model in a run folder.
# The column `outside` is 1 for a row that is unlike the pool.
#
# Example: fewsim predict dir=outputs/gaps structures=cells.npz out=predictions.csv

defaults:
  - _hydra
  - _self_

dir: ???  # a run folder
structures: null  # a file or a folder
table: null  # or a feature table; with neither, the pool itself is predicted
target: null  # one of a campaign's several targets; null writes the columns of all
out: ???  # a .csv file
device: auto  # auto, cpu or cuda
