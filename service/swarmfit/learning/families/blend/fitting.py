"""Fitting of the blend's members and of their stacking weights."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from swarmfit.compiled import Float64Array, IndexArray
from swarmfit.learning.data.samples import Samples
from swarmfit.learning.families.base import TrainingResult
from swarmfit.learning.families.blend.decision_function import BlendDecisionFunction, BlendMember, InverseLogTransform
from swarmfit.learning.families.blend.members import MEMBERS, MemberSpec
from swarmfit.learning.families.least_squares.problem import LeastSquaresProblem
from swarmfit.learning.families.neighbours.decision_function import NeighbourDecisionFunction
from swarmfit.learning.families.neighbours.fitting import fit_neighbours
from swarmfit.learning.families.neighbours.settings import NeighbourSettings
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.model import DecisionFunction, Model
from swarmfit.learning.results import Member
from swarmfit.learning.selection.screening import rank_features
from swarmfit.learning.targets.regression import RegressionTarget
from swarmfit.optimizers.loop import Cancelled

FittedMember = tuple[BlendMember, Float64Array]
"""A member whose weight is not yet set, and its residuals on the validation rows."""

MAX_WEIGHTED_FEATURES = 100
"""The maximum number of features, the top-ranked, in a kernel that learns a weight for each input."""
DIRICHLET_PRIOR_WEIGHT = 4.0
"""Each member's pseudo-count in the Dirichlet prior, which shrinks the stacking weights towards equality.

Members are tuned on the validation rows too, so their validation errors are optimistically biased.
"""
STRONG_DIRICHLET_PRIOR_WEIGHT = 20.0
"""The pseudo-count when that bias is larger: with few subjects per input, and class labels or screened features."""
PRIOR_DECAY_ERROR_RATIO = 1.3
"""In regression, the ratio of a member's squared error to the best member's beyond which its pseudo-count decays."""
LOG_SHIFT_QUANTILE = 0.05
"""The quantile of the positive labels that is added to all labels before taking logarithms, if any label is 0."""
LOGIT_BOUNDS = (-20, 20)
"""The bounds on the logits whose softmax gives the stacking weights."""
STAGE_COUNT = 1 + len(MEMBERS)
"""The number of equal stages in the fit's progress: the k-NN search, and each least-squares member."""


def fit_blend(
    samples: Samples, neighbour_settings: NeighbourSettings, rng: np.random.Generator, context: FitContext
) -> TrainingResult:
    """Fit the members and stack them. If the fit is cancelled, the members already fitted form the blend."""
    search_context = context.with_progress_range(0, 1 / STAGE_COUNT)
    neighbour_result = fit_neighbours(samples, neighbour_settings, rng, search_context)
    problem = LeastSquaresProblem.from_samples(samples, rng, context)
    fitted_members = [_build_neighbour_member(problem, neighbour_result.model)]
    with suppress(Cancelled):
        fitted_members.extend(_fit_least_squares_members(problem, rng))

    member_residuals = np.array([residuals for _, residuals in fitted_members])
    pseudo_counts = _compute_pseudo_counts(samples, member_residuals)
    validation_subjects = samples.design.subjects[problem.validation_indices]
    weights = optimize_member_weights(member_residuals, validation_subjects, pseudo_counts)
    members = tuple(
        replace(member, weight=weight) for (member, _), weight in zip(fitted_members, weights.tolist(), strict=True)
    )

    blend_residuals = np.tensordot(weights, member_residuals, 1)
    link, leave_one_out = problem.fit_link(blend_residuals)
    model = Model(samples.target, problem.encoder, BlendDecisionFunction(members, link=link))
    member_models = {
        Member(name=member.name, weight=member.weight): _build_standalone_model(model, member) for member in members
    }
    return TrainingResult(
        model, neighbour_result.search, neighbour_result.chosen, members=member_models, leave_one_out=leave_one_out
    )


def _build_neighbour_member(problem: LeastSquaresProblem, neighbour_model: Model) -> FittedMember:
    """Return `neighbour_model` as a member, with its leave-one-group-out residuals."""
    samples = problem.samples
    decision_function = neighbour_model.decision_function
    assert isinstance(decision_function, NeighbourDecisionFunction)
    # A blend needs at least one member, so this step cannot be cancelled.
    context = problem.context.with_progress_range(1 / STAGE_COUNT, 1 / STAGE_COUNT, is_cancellable=False)
    outputs = decision_function.predict_leave_subject_out(
        problem.validation_indices, samples.design.exclusion_groups, context
    )
    is_used_feature = np.isin([feature.name for feature in samples.features], neighbour_model.feature_names)
    input_indices = np.flatnonzero(is_used_feature[problem.encoder.feature_indices])
    return BlendMember("knn", 0, input_indices, decision_function), problem.validation_targets - outputs


def _build_standalone_model(blend_model: Model, member: BlendMember) -> Model:
    """Return `blend_model` with `member` as its only member, and no link."""
    only_member = replace(member, weight=1)
    return replace(blend_model, decision_function=BlendDecisionFunction((only_member,)))


def _fit_least_squares_members(problem: LeastSquaresProblem, rng: np.random.Generator) -> Iterator[FittedMember]:
    """Yield the least-squares members that suit `problem`, each as soon as it is fitted."""
    samples = problem.samples
    is_top_feature = np.ones(len(samples.features), bool)
    if len(samples.features) > MAX_WEIGHTED_FEATURES:
        is_top_feature = rank_features(samples, rng, problem.context)[0] < MAX_WEIGHTED_FEATURES
    top_problem = problem.select_features(is_top_feature)
    top_inputs = np.flatnonzero(is_top_feature[problem.encoder.feature_indices])
    all_inputs = np.arange(len(problem.encoder))
    is_skewed = samples.target.is_log_skewed(samples.labels)

    specs = MEMBERS
    if samples.has_enough_subjects_per_input and is_top_feature.all():
        # Where input weights can be estimated well, isotropic kernels add nothing.
        specs = [spec for spec in MEMBERS if not spec.is_isotropic_kernel]
    for stage, spec in enumerate(specs, 1):
        problem.context.with_progress_range(stage / STAGE_COUNT, 1).raise_if_cancelled()
        member_problem = top_problem if spec.has_input_weights else problem
        input_indices = top_inputs if spec.has_input_weights else all_inputs
        decision_function, residuals = spec.fit(member_problem)
        yield BlendMember(spec.name, 0, input_indices, decision_function), residuals
        if is_skewed and spec.has_log_variant:
            decision_function, inverse_transform, residuals = _fit_log_variant(spec, member_problem)
            yield BlendMember(f"{spec.name}_of_log", 0, input_indices, decision_function, inverse_transform), residuals


def _fit_log_variant(
    spec: MemberSpec, problem: LeastSquaresProblem
) -> tuple[DecisionFunction, InverseLogTransform, Float64Array]:
    """Fit `spec` to the log of the target.

    Return the decision function, its back-transform, and its validation residuals on the scale of `problem`'s targets.
    """
    samples = problem.samples
    target = samples.target
    assert isinstance(target, RegressionTarget)
    label_shift = 0.0
    if (samples.labels == 0).any():
        label_shift = np.quantile(samples.labels[samples.labels > 0], LOG_SHIFT_QUANTILE)
    shifted_labels = samples.labels + label_shift
    log_samples = replace(samples, labels=np.log(shifted_labels)).with_fitted_target()
    log_problem = replace(problem, samples=log_samples)
    decision_function, log_residuals = spec.fit(log_problem)
    log_outputs = log_problem.validation_targets - log_residuals

    # The mean of exp(x) exceeds exp of the mean of x, so the factor is chosen to reproduce the validation rows' mean.
    unscaled_transform = InverseLogTransform(
        cap=log_samples.encoded_targets.max() + 1, rate=log_samples.labels.std(), factor=1, shift=0
    )
    factor = shifted_labels[problem.validation_indices].mean() / unscaled_transform(log_outputs).mean()
    inverse_transform = unscaled_transform._replace(
        factor=factor / target.scale, shift=-(label_shift + target.center) / target.scale
    )
    return decision_function, inverse_transform, problem.validation_targets - inverse_transform(log_outputs)


def _compute_pseudo_counts(samples: Samples, member_residuals: Float64Array) -> Float64Array:
    """Return each member's pseudo-count in the Dirichlet prior on the stacking weights."""
    is_classification = samples.target.outputs_are_probabilities
    is_screened = len(samples.features) > MAX_WEIGHTED_FEATURES
    is_bias_large = not samples.has_enough_subjects_per_input and (is_classification or is_screened)
    prior_weight = STRONG_DIRICHLET_PRIOR_WEIGHT if is_bias_large else DIRICHLET_PRIOR_WEIGHT
    pseudo_counts = np.full(len(member_residuals), prior_weight)
    if not is_classification:
        squared_errors = np.square(member_residuals).sum(axis=(1, 2)) + 1e-12
        pseudo_counts *= np.minimum(PRIOR_DECAY_ERROR_RATIO * squared_errors.min() / squared_errors, 1) ** 3
    return pseudo_counts


def optimize_member_weights(
    member_residuals: Float64Array, subjects: IndexArray, pseudo_counts: Float64Array
) -> Float64Array:
    """Return the maximum a posteriori stacking weights w, which are positive and sum to 1.

    They minimize `n / 2 * log(|Σ wᵢ rᵢ|²) - Σ aᵢ log(wᵢ)`, where r is `member_residuals`, a is `pseudo_counts`, and n
    is the number of distinct `subjects`. The first term is a Gaussian negative log likelihood with the variance
    profiled out, and the second is the negative log density of a Dirichlet(1 + a) prior.
    """
    member_count = len(member_residuals)
    subject_count = len(np.unique(subjects))
    flat_residuals = member_residuals.reshape(member_count, -1)
    gram_matrix = flat_residuals @ flat_residuals.T + 1e-12

    def objective(logits: Float64Array) -> tuple[float, Float64Array]:
        weights = softmax(logits)
        squared_error = weights @ gram_matrix @ weights
        loss = subject_count / 2 * np.log(squared_error) - pseudo_counts @ np.log(weights)
        log_weight_gradient = subject_count * weights * (gram_matrix @ weights) / squared_error - pseudo_counts
        logit_gradient = log_weight_gradient - weights * log_weight_gradient.sum()
        return loss, logit_gradient

    bounds = [LOGIT_BOUNDS] * member_count
    result = minimize(objective, np.zeros(member_count), jac=True, method="L-BFGS-B", bounds=bounds)
    return np.asarray(softmax(result.x))
