# Simulate every structure, on all cores; the same command resumes.
#
# Example: fewsim simulate oracle=tm_bands structures=cells.npz out=gaps.csv

defaults:
  - _hydra
  - _self_
  - oracle: ???

structures: ???  # a file or a folder
out: ???  # a .csv file
