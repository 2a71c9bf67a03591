# Periodic composites of a stiff (0) and a soft (1) phase, cut from blurred noise.
_target_: fewsim.microstructure.composites.Composites
shape: [51, 51]  # two or three axes
grain_size: [2, 19]  # pixels, ends included; each axis of each structure draws its own
stiff_fraction: [0.2, 0.8]  # the range of the share of phase 0
