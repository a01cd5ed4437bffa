"""A search runner and benchmark objectives for the optimizer tests."""

import numpy as np
from pydantic import TypeAdapter

from swarmfit.optimizers.base import SearchSpace
from swarmfit.optimizers.budget import Budget
from swarmfit.optimizers.loop import run_search
from swarmfit.optimizers.registry import OPTIMIZERS, OptimizerSettings

CONTINUOUS_OPTIMIZERS = [name for name, optimizer in OPTIMIZERS.items() if not optimizer.subsets_only]
DEFAULT_SPACE = SearchSpace(6, -20, 20)

parse_settings = TypeAdapter(OptimizerSettings).validate_python


def run_optimizer(objective, optimizer, space=DEFAULT_SPACE, seed=0, on_progress=None, **limits):
    """Run a search with `optimizer`, a name or a dict of settings. `limits` are the fields of its `Budget`."""
    budget = Budget(**limits) if limits else None
    return run_search(objective, space, parse_settings(optimizer), budget, np.random.default_rng(seed), on_progress)


def compute_offsets(batch):
    """Return each candidate's offset from the optimum.

    The optimum is neither at the origin nor on the diagonal, since some optimizers are biased towards those.
    """
    optimum = 10 * np.sin(2.0 * np.arange(1, batch.shape[1] + 1))
    return batch - optimum


def evaluate_sphere(batch):
    return (compute_offsets(batch) ** 2).sum(axis=1)


def evaluate_rastrigin(batch):
    z = compute_offsets(batch) / 4
    return (z**2 + 10 - 10 * np.cos(2 * np.pi * z)).sum(axis=1)


def evaluate_ridge(batch):
    return (compute_offsets(batch).cumsum(axis=1) ** 2).sum(axis=1)


def evaluate_constant(batch):
    return np.ones(len(batch))


class RecordingObjective:
    """An objective that records a copy of every batch and of its fitness."""

    def __init__(self, objective=evaluate_sphere):
        self.objective = objective
        self.batches = []
        self.batch_fitness = []

    def __call__(self, batch):
        assert batch.dtype == np.float32
        assert batch.flags.c_contiguous
        self.batches.append(batch.copy())
        self.batch_fitness.append(self.objective(batch))
        return self.batch_fitness[-1].copy()

    @property
    def candidates(self):
        return np.concatenate(self.batches)

    @property
    def fitness(self):
        return np.concatenate(self.batch_fitness)
