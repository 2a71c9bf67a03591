# TM bands on the 25×25 k grid of the photonic paper, which overstates gaps.
defaults:
  - tm_bands
  - _self_

k_grid: paper
