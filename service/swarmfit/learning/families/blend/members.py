"""The least-squares members of the blend, in the order in which they are fitted."""

from dataclasses import dataclass

import numpy as np

from swarmfit.compiled import Float64Array
from swarmfit.learning.families.kernel.fitting import fit_kernel_ridge, tune_hyperparameters
from swarmfit.learning.families.kernel.kernel_functions import LAPLACE, MATERN, KernelFunction
from swarmfit.learning.families.kernel.marginal_likelihood import LogHyperparameters
from swarmfit.learning.families.least_squares.input_warping import InputWarpName
from swarmfit.learning.families.least_squares.problem import LeastSquaresProblem
from swarmfit.learning.families.linear.fitting import fit_ridge
from swarmfit.learning.model import DecisionFunction


@dataclass(frozen=True)
class MemberSpec:
    """The specification of one least-squares member: its input warp, its kernel and its variants."""

    name: str
    warp_name: InputWarpName
    kernel_function: KernelFunction | None = None
    """The kernel of a kernel ridge regression, or None for a linear ridge regression."""
    has_input_weights: bool = False
    """Whether the kernel learns a weight for each input (automatic relevance determination)."""
    has_log_variant: bool = False
    """Whether the member is also fitted to the logarithm of a skewed target, on which effects may be multiplicative."""

    @property
    def is_isotropic_kernel(self) -> bool:
        return self.kernel_function is not None and not self.has_input_weights

    def fit(self, problem: LeastSquaresProblem) -> tuple[DecisionFunction, Float64Array]:
        """Return the decision function, and its residuals on the validation rows of `problem`."""
        if self.kernel_function is None:
            return fit_ridge(problem, self.warp_name)
        log_relevances = np.zeros(len(problem.encoder)) if self.has_input_weights else None
        initial = LogHyperparameters(log_relevances=log_relevances)
        tuned = tune_hyperparameters(problem, self.kernel_function, self.warp_name, initial)
        return fit_kernel_ridge(problem, self.kernel_function, self.warp_name, tuned)


MEMBERS = [
    MemberSpec("ridge", "straight", has_log_variant=True),
    MemberSpec("ridge_on_ranks", "mixed"),
    MemberSpec("laplace", "mixed", LAPLACE),
    MemberSpec("matern", "clipped", MATERN),
    MemberSpec("weighted_laplace", "mixed", LAPLACE, has_input_weights=True),
    MemberSpec("weighted_matern", "clipped", MATERN, has_input_weights=True, has_log_variant=True),
    MemberSpec("weighted_matern_on_ranks", "mixed", MATERN, has_input_weights=True),
]
