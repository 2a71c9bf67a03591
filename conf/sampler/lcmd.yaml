# The farthest row of the largest cluster, in the posterior's covariance.
_target_: fewsim.samplers.conditioning.LargestCluster
