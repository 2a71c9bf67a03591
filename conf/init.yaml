# Start a campaign on your own structures or feature table, or add to its pool.
# The features, model and sampler are chosen from the data. To set an option of one, name it too,
# as in features=descriptors features.pixel_size=2.
#
# Example: fewsim init dir=outputs/mine structures=images target=c11

defaults:
  - _hydra
  - _self_
  - features: null
  - model: null
  - sampler: null

dir: ???  # the campaign's folder
structures: null  # a file or a folder
table: null  # or a feature table; a column of a target holds the labels that are known
target: null  # the value to learn, or several: a,b
labels: null  # a table of id and the values that are known already
exclude: null  # columns of the table that are not features: a,b
goal: null  # maximize or minimize: search for the best structures in place of mapping them all
initial: 10  # ids that are asked for at random, before there is a model
seed: 0  # of the first batch, the model and the sampler
symmetry: auto  # what leaves the target unchanged, to find copies: sides,flip,turns,shifts or null
add: false  # true adds the structures or rows to the campaign in dir
prefix: ""  # with add: goes before each added id
device: auto  # auto, cpu or cuda
features: null  # null chooses from the data
model: null  # null chooses from the features
sampler: null  # null chooses from the model and the goal
