"""Neural surrogates: a backbone under an analytic Bayesian last layer."""
