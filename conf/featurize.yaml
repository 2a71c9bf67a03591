# Compute a table of features from structures, on all cores.
#
# Example: fewsim featurize features=descriptors structures=images/ out=features.csv

defaults:
  - _hydra
  - _self_
  - features: ???

structures: ???  # a file or a folder
out: ???  # a .csv file
