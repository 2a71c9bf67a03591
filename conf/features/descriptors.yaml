# The 21 graph descriptors of a donor (0) and acceptor (1) morphology, in 2D or 3D.
_target_: fewsim.microstructure.descriptors.Descriptors
keep: null  # the columns to keep, such as [STAT_e, DISS_f10_D]; null keeps all 21
pixel_size: 1.0  # nm
periodic: false  # whether the sides wrap round; axis 0 runs from cathode to anode and never does
