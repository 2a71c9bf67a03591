# The CNN of "Active learning for photonic crystals", as its authors ran it. It reads the cells.
_target_: fewsim.models.network.surrogate.NetworkSurrogate
device: ${device}  # auto, cpu, cuda or cuda:N
threads: null  # CPU threads; null leaves torch's setting

backbone:
  _target_: fewsim.models.network.backbones.CNN
  channels: [32, 64]  # of each unpadded 3×3 convolution
  width: 128  # units of the dense layer
augmentation:  # a shift, rotation and mirror for every cell of every batch; null for none
  _target_: fewsim.photonics.augmentation.LatticeSymmetries
last_layer: mean_field  # exact, mean_field or full_covariance
kl_reduction: mean  # mean over the weights, as was run, or sum, as in the paper's equation 6
scale_target: false  # the gap in percent, as it is
parts: null  # for a target that is max(0, parts): a function that finds them in the labels
members: 1  # networks in the ensemble
dropout: 0.0  # probability of dropping an input or output of the dense layer
dropout_masks: 32  # masks that a prediction averages

epochs: 300  # passes over the labels; or null, with +model.steps=N updates
batch_size: 64  # the most cells in an update
optimiser: adadelta  # adamw or adadelta
learning_rate: 0.1  # falls along half a cosine, once an epoch
weight_decay: 0.0  # each update shrinks the weights by this times the rate
compile: true  # on a GPU, compile the step once for the campaign
bfloat16: true  # on a GPU, train the backbone in bfloat16
