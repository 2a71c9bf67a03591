# Print the ids that a campaign should simulate next, as CSV. They become pending.
#
# Example: fewsim ask dir=outputs/mine n=10 out=batch1

defaults:
  - _hydra
  - _self_

dir: ???  # a campaign's folder
n: 10  # how many
out: null  # also write them: a folder with a file for each, an .npz, or a .csv with any features
format: npy  # of the files in a folder: npy, txt, csv, json, h5 or mat
retry: null  # in place of new ids: failed, pending, ids (a,b) or a table of ids
device: auto  # auto, cpu or cuda
