"""The network family: multilayer perceptrons whose weights a swarm optimizes."""
