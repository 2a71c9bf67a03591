# The paper's CNN with Monte Carlo dropout. cnn_paper.yaml lists the other options.
defaults:
  - cnn_paper
  - _self_

device: ${device}
epochs: 300
dropout: 0.25
