"""Ridge regression: a linear function of the inputs, fitted with an L2 penalty."""
