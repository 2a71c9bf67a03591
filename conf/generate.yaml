# Draw structures into an .npz file.
#
# Example: fewsim generate generator=level_set n=200 seed=0 out=cells.npz

defaults:
  - _hydra
  - _self_
  - generator: level_set

n: 1000  # structures
seed: 0
out: ???  # an .npz file
device: auto  # auto, cpu or cuda
