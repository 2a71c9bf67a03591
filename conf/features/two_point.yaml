# Two-point statistics of 2D or 3D structures, as unwhitened principal-component scores.
_target_: fewsim.microstructure.two_point.TwoPoint
n_components: 15  # columns pc1, pc2, ...; fewer if the pool does not span so many
cutoff: 20  # the largest offset in pixels, held to half of each axis; null for that half
periodic: true  # false counts only the pixel pairs inside the grid
n_phases: 2
pairs: null  # such as [[0, 0], [0, 1]]; null takes all pairs without the last phase
