# A small CNN around a periodic cell over its mean, which learns a photonic cell's signed gaps.
_target_: fewsim.models.network.surrogate.NetworkSurrogate
device: ${device}  # auto, cpu, cuda or cuda:N
threads: null  # CPU threads; null leaves torch's setting

backbone:
  _target_: fewsim.models.network.backbones.PeriodicCNN
  channels: [16, 32, 64, 64]  # of each 3×3 convolution; all but the last halve the grid
  width: 128  # units of the dense layer
augmentation:  # a shift, rotation and mirror for every cell of every batch; null for none
  _target_: fewsim.photonics.augmentation.LatticeSymmetries
last_layer: exact  # exact, mean_field or full_covariance
kl_reduction: mean  # mean or sum over the weights; not used by exact
scale_target: true  # standardise the target with the labelled rows
parts:  # the signed gaps, where the labels hold the band edges; null learns the target as it is
  _target_: fewsim.photonics.link.gap_parts
  _partial_: true
members: 1  # networks in the ensemble
dropout: 0.0  # probability of dropping an output of the dense layer
dropout_masks: 32  # masks that a prediction averages

steps: 1500  # updates in a fit; or null, with +model.epochs=N passes over the labels
batch_size: 32  # the most cells in an update
optimiser: adamw  # adamw or adadelta
learning_rate: 0.004  # falls to zero along half a cosine
weight_decay: 0.01  # each update shrinks the weights by this times the rate
compile: false  # on a GPU, compile the step once for the campaign
bfloat16: false  # on a GPU, train the backbone in bfloat16
