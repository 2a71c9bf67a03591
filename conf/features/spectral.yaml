# Eight numbers for a composite's stiffness along array axis 0: slice bounds and spectral shape.
_target_: fewsim.microstructure.spectral.Spectral
youngs_moduli: ${oc.select:oracle.youngs_moduli,[120.0,2.4]}  # of phase 0, 1, ...
keep: null  # the columns to keep; null keeps all
