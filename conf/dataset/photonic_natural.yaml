# @package _global_
# Level-set photonic cells as they are drawn: most have no gap.
defaults:
  - override /generator: level_set
  - override /features: fourier
  - override /oracle: tm_bands
  - override /model: fourier_net

target: gap
dataset:
  n: 11376
