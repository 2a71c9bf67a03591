# A deep ensemble of the paper's CNN. cnn_paper.yaml lists the other options.
defaults:
  - cnn_paper
  - _self_

device: ${device}
epochs: 300
members: 5
