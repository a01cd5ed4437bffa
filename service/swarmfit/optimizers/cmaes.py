"""The covariance matrix adaptation evolution strategy, with a diagonal matrix in high dimensions.

Symbols and constants are those of Hansen's tutorial, with positive weights only. The square root of the covariance
matrix C is its Cholesky factor, which costs far less than an eigendecomposition. The updates use the samples as they
were evaluated, after clamping.
"""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from swarmfit.compiled import Float32Array, Float64Array
from swarmfit.optimizers.base import MOST_MEMBERS, Optimizer, Parameters
from swarmfit.optimizers.operators import clamp_positions

MIN_SIGMA_FRACTION = 1e-7
"""The step size, as a fraction of the search range, below which float32 samples coincide and the search restarts."""

COVARIANCE_JITTER = 1e-10
"""The value added to C's diagonal to keep it positive definite on a plateau, where C drifts without bound."""


class CmaEsParameters(Parameters):
    name: Literal["cmaes"] = "cmaes"
    population: int = Field(default=32, ge=4, le=MOST_MEMBERS)
    """The number of samples per generation."""
    sigma: float = Field(default=0.2, ge=0.001, le=1)
    """The initial step size, as a fraction of the search range."""
    diagonal_above: int = Field(default=100, ge=0, le=500)
    """The number of dimensions above which only the variances are adapted, so that the cost stays linear."""


class CmaEs(Optimizer[CmaEsParameters]):
    """CMA-ES with restarts. If `is_diagonal`, `covariance` and `cholesky_factor` hold only their diagonals."""

    title = "Covariance matrix adaptation evolution strategy"
    source = "Hansen and Ostermeier (2001); the diagonal form is Ros and Hansen's (2008)"
    parameters = CmaEsParameters

    def start(self, fitness: Float64Array) -> None:
        n = self.space.dimensions
        self.is_diagonal = n > self.settings.diagonal_above

        # Recombination
        parent_count = len(fitness) // 2
        weights = math.log(parent_count + 0.5) - np.log(np.arange(1, parent_count + 1))
        self.weights = weights / weights.sum()
        mu_eff = 1 / float(self.weights @ self.weights)
        self.mu_eff = mu_eff

        # Step-size control
        self.c_sigma = (mu_eff + 2) / (n + mu_eff + 5)
        self.damping = 1 + 2 * max(0, math.sqrt((mu_eff - 1) / (n + 1)) - 1) + self.c_sigma
        self.expected_norm = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n**2))

        # Covariance adaptation. A diagonal has n entries rather than n^2, so it can be learned at a higher rate.
        learning_rate_scale = (n + 2) / 3 if self.is_diagonal else 1
        self.c_c = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)
        self.c_1 = learning_rate_scale * 2 / ((n + 1.3) ** 2 + mu_eff)
        c_mu = learning_rate_scale * 2 * (mu_eff - 2 + 1 / mu_eff) / ((n + 2) ** 2 + mu_eff)
        self.c_mu = min(1 - self.c_1, c_mu)

        self._reset_distribution(self.positions[fitness.argmin()])

    def _reset_distribution(self, mean: Float32Array) -> None:
        """Start a run from an isotropic distribution around `mean`, with the initial step size."""
        dimensions = len(mean)
        self.mean = mean.astype(np.float64)
        self.sigma = self.settings.sigma * float(self.width)
        self.covariance = np.ones(dimensions) if self.is_diagonal else np.eye(dimensions)
        self.sigma_path = np.zeros(dimensions)
        self.covariance_path = np.zeros(dimensions)
        self.generation = 0

    def ask(self, progress: float) -> Float32Array:
        z = self.rng.standard_normal(self.positions.shape)
        if self.is_diagonal:
            self.cholesky_factor = np.sqrt(self.covariance)
            steps = z * self.cholesky_factor
        else:
            self.cholesky_factor = np.linalg.cholesky(self.covariance)
            steps = z @ self.cholesky_factor.T
        steps *= self.sigma
        self.positions[:] = self.mean + steps
        clamp_positions(self.positions, self.lower, self.upper)
        return self.positions

    def tell(self, fitness: Float64Array) -> None:
        self.generation += 1
        parent_indices = fitness.argsort(kind="stable")[: len(self.weights)]
        steps = (self.positions[parent_indices] - self.mean) / self.sigma
        mean_step = self.weights @ steps
        self.mean = self.mean + self.sigma * mean_step

        if self.is_diagonal:
            whitened_step = mean_step / self.cholesky_factor
        else:
            whitened_step = np.linalg.solve(self.cholesky_factor, mean_step)
        self.sigma_path = self._accumulate_path(self.sigma_path, self.c_sigma, whitened_step)
        relative_path_norm = math.sqrt(np.square(self.sigma_path).sum()) / self.expected_norm
        log_sigma_change = self.c_sigma / self.damping * (relative_path_norm - 1)
        self.sigma *= math.exp(min(1, log_sigma_change))

        # h_sigma stalls the covariance path while the step-size path is long, which means that sigma is too small.
        bias_correction = math.sqrt(1 - (1 - self.c_sigma) ** (2 * self.generation))
        stall_threshold = 1.4 + 2 / (self.space.dimensions + 1)
        h_sigma = 1.0 if relative_path_norm / bias_correction < stall_threshold else 0.0
        self.covariance_path = self._accumulate_path(self.covariance_path, self.c_c, h_sigma * mean_step)

        self._update_covariance(steps, h_sigma)
        self._normalize_covariance()
        self.sigma = min(self.sigma, float(self.width))
        if self.sigma < MIN_SIGMA_FRACTION * self.width:
            self._reset_distribution(self.sample_uniform(1)[0])

    def _accumulate_path(self, path: Float64Array, learning_rate: float, step: Float64Array) -> Float64Array:
        """Return the evolution `path` after exponential smoothing with `step`."""
        step_weight = math.sqrt(learning_rate * (2 - learning_rate) * self.mu_eff)
        return (1 - learning_rate) * path + step_weight * step

    def _update_covariance(self, steps: Float64Array, h_sigma: float) -> None:
        """Apply the rank-one update from the evolution path, and the rank-mu update from the parents' `steps`."""
        rank_one: Float64Array
        if self.is_diagonal:
            rank_one = self.covariance_path**2
            rank_mu = self.weights @ steps**2
        else:
            rank_one = np.outer(self.covariance_path, self.covariance_path)
            rank_mu = (steps.T * self.weights) @ steps
        stall_correction = (1 - h_sigma) * self.c_1 * self.c_c * (2 - self.c_c)
        decay = 1 - self.c_1 - self.c_mu + stall_correction
        self.covariance = decay * self.covariance + self.c_1 * rank_one + self.c_mu * rank_mu

    def _normalize_covariance(self) -> None:
        """Move C's scale into `sigma`, which leaves the distribution unchanged, then add `COVARIANCE_JITTER`."""
        variances = self.covariance if self.is_diagonal else np.einsum("ii->i", self.covariance)  # a writable view
        max_variance = float(variances.max())
        self.covariance /= max_variance
        self.covariance_path /= math.sqrt(max_variance)
        self.sigma *= math.sqrt(max_variance)
        variances += COVARIANCE_JITTER

    @classmethod
    def estimate_peak_float_count(cls, settings: CmaEsParameters, dimensions: int) -> int:
        matrix_float_count = 0 if dimensions > settings.diagonal_above else 14 * dimensions**2
        return (12 * settings.population + 24) * dimensions + matrix_float_count
