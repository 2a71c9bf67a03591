# Two-tone photonic cells, half with a band gap on the paper's k grid and half without.
_target_: fewsim.photonics.balanced.BalancedCells
resolution: 32  # pixels along each side
min_permittivity: 1.0  # each of the two tones is drawn uniformly from this range
max_permittivity: 20.0
