# Two-tone photonic cells, as drawn: about one in eight has a band gap.
_target_: fewsim.photonics.cells.LevelSetCells
resolution: 32  # pixels along each side
min_permittivity: 1.0  # each of the two tones is drawn uniformly from this range
max_permittivity: 20.0
