"""Baseline models, which are trained on the same rows as a job's model and compared with it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

import numpy as np

from swarmfit.compiled import Float64Array
from swarmfit.learning.data.encoding import Encoder
from swarmfit.learning.data.samples import Samples
from swarmfit.learning.families.least_squares.problem import LeastSquaresProblem
from swarmfit.learning.families.linear.decision_function import LinearDecisionFunction
from swarmfit.learning.families.linear.fitting import fit_ridge
from swarmfit.learning.families.network.architecture import Architecture
from swarmfit.learning.families.network.decision_function import NetworkDecisionFunction
from swarmfit.learning.families.network.refinement import LbfgsSolver
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.model import Model
from swarmfit.learning.model_trainer import ModelTrainer
from swarmfit.learning.results import BaselineName, Chosen
from swarmfit.learning.targets.base import Labels, Target

MAX_PLS_COMPONENTS = 20
MAX_PLS_TUNING_ROWS = 4000
"""The size of the subsample on which the number of PLS components is cross-validated, which bounds its cost."""
PLS_TUNING_FOLD_COUNT = 5
MIN_PLS_SCORE_NORM = 1e-9
"""The norm at or below which a PLS score vector is taken for rounding error, and adds no component."""
MAX_SKLEARN_BASELINE_ROWS = 20_000
"""The size of the subsample on which the scikit-learn baselines are trained, which bounds their cost."""


def predict_baselines(
    trainer: ModelTrainer, test_samples: Samples, chosen: Chosen, rng: np.random.Generator
) -> Iterator[tuple[BaselineName, Labels]]:
    """Yield each baseline's name and its predictions for `test_samples`.

    Baselines get the job's preprocessing, and balance the classes if the job is scored by balanced accuracy.
    """
    samples = trainer.samples
    settings = trainer.settings
    context = trainer.context
    target = samples.target

    def predict_labels(model: Model, decision_target: Target) -> Labels:
        outputs = trainer.finalize_model(model, decision_target).compute_sample_outputs(test_samples, context)
        return decision_target.decode_outputs(outputs)

    yield target.dummy_baseline, np.full(len(test_samples), target.predict_constant(samples.labels))
    if settings.preset == "recommended":
        for name, model in _fit_linear_baselines(samples, settings.uses_balanced_accuracy, rng, context):
            yield name, predict_labels(model, target)

    is_class_weighted = settings.is_balanced and trainer.family.uses_class_weights
    family_target = _build_decision_target(trainer, is_class_weighted)
    for name, model in trainer.family.fit_baselines(samples, settings, chosen, rng, context).items():
        yield name, predict_labels(model, family_target)

    requested_names = settings.evaluation.baselines
    if isinstance(requested_names, list) and requested_names:
        yield from _predict_sklearn_baselines(requested_names, trainer, test_samples, rng)


def _build_decision_target(trainer: ModelTrainer, is_class_weighted: bool) -> Target:
    """Return the trainer's target, with balanced classes if the job is scored by balanced accuracy."""
    samples = trainer.samples
    if not trainer.settings.uses_balanced_accuracy:
        return samples.target
    return samples.target.with_balanced_classes(samples.labels, is_class_weighted)


def _fit_linear_baselines(
    samples: Samples, is_balanced: bool, rng: np.random.Generator, context: FitContext
) -> Iterator[tuple[BaselineName, Model]]:
    get_problem = cache(partial(LeastSquaresProblem.from_samples, samples, rng, context))
    fitters: dict[BaselineName, Callable[[], Model]] = {
        "logistic_regression": lambda: fit_logistic_regression(samples, is_balanced, context),
        "ridge": lambda: Model(samples.target, get_problem().encoder, fit_ridge(get_problem(), None)[0]),
        "pls": lambda: Model(samples.target, get_problem().encoder, fit_pls(get_problem(), rng)),
    }
    for name in samples.target.linear_baselines:
        yield name, fitters[name]()


def _predict_sklearn_baselines(
    names: Sequence[BaselineName], trainer: ModelTrainer, test_samples: Samples, rng: np.random.Generator
) -> Iterator[tuple[BaselineName, Labels]]:
    from swarmfit.learning.evaluation.sklearn_baselines import SKLEARN_BASELINES  # scikit-learn is slow to import

    train_samples = trainer.samples.subsample(MAX_SKLEARN_BASELINE_ROWS, rng)
    encoder = Encoder.fit(trainer.samples, "standard")
    inputs = encoder.encode(train_samples.values)
    test_encoder = trainer.pipeline.restrict_to_encoder(encoder) if trainer.pipeline else encoder
    queries = test_encoder.encode(test_samples.values)
    target = _build_decision_target(trainer, is_class_weighted=False)
    for name in dict.fromkeys(names):
        outputs = SKLEARN_BASELINES[name](inputs, train_samples, queries, rng, trainer.context)
        yield name, target.decode_outputs(outputs)


def fit_pls(problem: LeastSquaresProblem, rng: np.random.Generator) -> LinearDecisionFunction:
    """Fit partial least squares, choosing the number of components by cross-validated squared error."""
    design = problem.samples.design
    rows = design.subsample(MAX_PLS_TUNING_ROWS, rng)
    inputs = problem.inputs[rows]
    targets = problem.centered_targets[rows, 0]
    errors = np.zeros(MAX_PLS_COMPONENTS + 1)
    for train_rows, test_rows in design.select_rows(rows).split(PLS_TUNING_FOLD_COUNT, rng):
        path = _compute_pls_path(inputs[train_rows], targets[train_rows], problem.context)
        centered_test_inputs = inputs[test_rows] - inputs[train_rows].mean(axis=0)
        predicted = centered_test_inputs @ path + targets[train_rows].mean()
        errors += np.square(predicted - targets[test_rows, None]).sum(axis=0)
    path = _compute_pls_path(problem.inputs, problem.centered_targets[:, 0], problem.context)
    coefficients = path[:, errors.argmin(), None]
    intercept = problem.target_mean - problem.inputs.mean(axis=0) @ coefficients
    return LinearDecisionFunction(None, coefficients, intercept)


def _compute_pls_path(inputs: Float64Array, targets: Float64Array, context: FitContext) -> Float64Array:
    """Return the PLS1 coefficients, with column k for k components, from 0 to `MAX_PLS_COMPONENTS`.

    The fit with k components is the least-squares fit in the Krylov space of order k that X'X and X'y generate
    (Helland, 1988). Once that space stops growing, the remaining columns repeat the last fit.
    """
    inputs = inputs - inputs.mean(axis=0)
    residual = targets - targets.mean()
    row_count, input_count = inputs.shape
    path = np.zeros((input_count, MAX_PLS_COMPONENTS + 1))
    directions = np.zeros_like(path)
    scores = np.zeros((row_count, MAX_PLS_COMPONENTS + 1))  # inputs @ directions, with orthonormal columns
    for component in range(1, MAX_PLS_COMPONENTS + 1):
        context.raise_if_cancelled()
        direction = inputs.T @ residual
        score = inputs @ direction

        # Gram-Schmidt orthogonalization against the earlier scores.
        projections = scores.T @ score
        direction = direction - directions @ projections
        score = score - scores @ projections
        score_norm = np.linalg.norm(score)
        if score_norm > MIN_PLS_SCORE_NORM:
            directions[:, component] = direction / score_norm
            scores[:, component] = score / score_norm

        target_loading = scores[:, component] @ residual
        path[:, component] = path[:, component - 1] + target_loading * directions[:, component]
        residual = residual - target_loading * scores[:, component]
    return path


def fit_logistic_regression(samples: Samples, is_balanced: bool, context: FitContext) -> Model:
    """Fit L2-penalized logistic regression on standardized inputs, with scikit-learn's default of C = 1.

    It is trained as a network with no hidden layer, so that it can be cancelled.
    """
    encoder = Encoder.fit(samples, "standard")
    inputs = encoder.encode(samples.values).astype(np.float32)
    class_count = samples.target.output_count
    architecture = Architecture((len(encoder), class_count), "relu", "cross_entropy")
    solver = LbfgsSolver(architecture, inputs, samples, is_balanced, context)
    # A two-class softmax splits each binary coefficient between its outputs, which halves the squared norm.
    weight_decay = 2 if class_count == 2 else 1
    weights, _ = solver.minimize_loss(np.zeros(architecture.parameter_count), weight_decay)
    return Model(samples.target, encoder, NetworkDecisionFunction(architecture, weights))
