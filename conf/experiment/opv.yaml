# @package _global_
# Solar cells from all 21 descriptors, with as few labels as we can.
defaults:
  - override /dataset: opv

initial: 5
batch: 1
budget: 100
