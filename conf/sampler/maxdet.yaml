# The largest variance, given the pending rows and the picks so far.
_target_: fewsim.samplers.conditioning.MaxDet
