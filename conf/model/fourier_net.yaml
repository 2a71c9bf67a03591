# The small network on a photonic cell's invariant Fourier features, averaged over the lattice's
# rotations and mirrors. mlp.yaml lists the other options.
defaults:
  - mlp
  - _self_

device: ${device}
steps: 600
weight_decay: 0.01  # a solver's labels have no noise
backbone:
  symmetries:
    _target_: fewsim.photonics.invariants.symmetry_permutations
