# @package _global_
# Level-set photonic cells, half of them with a gap.
defaults:
  - override /generator: level_set_balanced
  - override /features: fourier
  - override /oracle: tm_bands
  - override /model: fourier_net

target: gap
dataset:
  n: 11376
