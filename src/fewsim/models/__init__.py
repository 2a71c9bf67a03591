"""Surrogate models: Gaussian processes and networks with a Bayesian last layer."""
