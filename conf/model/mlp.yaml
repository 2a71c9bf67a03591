# A small network for any table, with Bayesian linear regression on its last hidden layer.
_target_: fewsim.models.network.surrogate.NetworkSurrogate
device: ${device}  # auto, cpu, cuda or cuda:N
threads: 1  # CPU threads; null leaves torch's setting

backbone:
  _target_: fewsim.models.network.backbones.MLP
  widths: [128, 128, 128]  # units of each hidden layer
  symmetries: null  # a group of column permutations to average over
  emphasis: null  # a factor for each column, for columns in one unit; null standardises each
augmentation: null  # a random change of every row of every batch
last_layer: exact  # exact, mean_field or full_covariance
kl_reduction: mean  # mean or sum over the weights; not used by exact
scale_target: true  # standardise the target with the labelled rows
parts: null  # for a target that is max(0, parts): a function that finds them in the labels
process_share: 0.0  # of a Gaussian process on the same inputs, in the prediction
members: 1  # networks in the ensemble
dropout: 0.0  # probability of dropping a unit, in training and prediction
dropout_masks: 32  # masks that a prediction averages

steps: 600  # updates in a fit; or null, with +model.epochs=N passes over the labels
batch_size: 64  # the most rows in an update
optimiser: adamw  # adamw or adadelta
learning_rate: 0.004  # falls to zero along half a cosine
weight_decay: 0.3  # each update shrinks the weights by this times the rate
compile: false  # on a GPU, compile the step; this network is too small to repay it
bfloat16: false  # on a GPU, train the backbone in bfloat16
