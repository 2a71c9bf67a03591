# The small network on a photonic cell's invariant Fourier features, averaged over the lattice's
# rotations and mirrors and joined by a Gaussian process. mlp.yaml lists the other options.
defaults:
  - mlp
  - _self_

device: ${device}
steps: 300
learning_rate: 0.01
weight_decay: 0.01  # a solver's labels have no noise
process_share: 0.8
parts:  # the signed gaps, where the labels hold the band edges; null learns the target as it is
  _target_: fewsim.photonics.link.gap_parts
  _partial_: true
backbone:
  widths: [64, 64, 64]
  symmetries:
    _target_: fewsim.photonics.invariants.symmetry_permutations
  emphasis:
    _target_: fewsim.photonics.link.fourier_emphasis
