"""Kernel ridge regression: the posterior mean of a Gaussian process whose kernel decays with a weighted distance."""
