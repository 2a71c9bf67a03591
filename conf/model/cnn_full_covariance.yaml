# The paper's CNN with correlated last-layer weights. cnn_paper.yaml lists the other options.
defaults:
  - cnn_paper
  - _self_

device: ${device}
epochs: 300
last_layer: full_covariance
