# The ten lowest TM bands of a photonic cell: gap (percent), band1_min ... band10_max (2πc/a).
_target_: fewsim.photonics.oracle.TMBands
k_grid: refined  # refined: each band's true extremes; paper: 25 x 25 points, which overstates gaps
