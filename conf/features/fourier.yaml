# 54 Fourier features of a photonic cell that ignore shifts and the scale of the permittivity.
_target_: fewsim.photonics.invariants.FourierInvariants
keep: null  # the columns to keep; null keeps all
