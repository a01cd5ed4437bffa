"""A paragraph for the methods section of a paper, generated from a job's settings and result."""

from collections.abc import Iterator

from swarmfit import __version__
from swarmfit.learning.families.registry import FAMILIES, JobSettings
from swarmfit.learning.preprocessing.steps import STEPS, MedianImputation
from swarmfit.learning.results import BASELINE_DESCRIPTIONS, AnyHeldOut, ClassificationScores, Result
from swarmfit.learning.settings import Panel, SearchSettings, Sensitivity, Specificity
from swarmfit.optimizers.registry import OPTIMIZERS

SCALER_DESCRIPTIONS = {"standard": "standardised", "minmax": "scaled to [−1, 1]", "none": "left unscaled"}


def build_methods_paragraph(settings: JobSettings, result: Result, version: str | None = None) -> str:
    """Return the paragraph. `version` is that of the swarmfit that ran the job, by default the installed one."""
    sentences = [
        f"Data were analysed with swarmfit {version or __version__} (seed {settings.seed}).",
        *_describe_preprocessing(settings, result),
        *_describe_model(settings, result),
    ]
    if result.held_out:
        sentences.extend(_describe_evaluation(settings, result, result.held_out))
    else:
        sentences.append("No rows were held out for evaluation.")
    return " ".join(sentences)


def _describe_preprocessing(settings: JobSettings, result: Result) -> Iterator[str]:
    feature_count = len(settings.allowed_features or result.features)
    yield f"The number of input features was {feature_count:,}."

    preprocessing = SCALER_DESCRIPTIONS[settings.scaler]
    if settings.transform:
        steps = _format_list([STEPS[name].description for name in settings.transform])
        preprocessing = f"transformed by {steps}, then {preprocessing}"
    yield (
        f"Missing numeric values were handled by {MedianImputation.description}, "
        f"and numeric features were {preprocessing}."
    )

    if isinstance(settings, SearchSettings):
        screened_count = settings.count_searched_features(feature_count)
        if screened_count < feature_count:
            yield f"Feature screening retained the {screened_count:,} highest-ranked features."


def _describe_model(settings: JobSettings, result: Result) -> Iterator[str]:
    family_description = FAMILIES[settings.model].describe_method(settings)
    yield family_description.replace("{search}", _describe_search(settings, result))
    if settings.kind == "feature_selection":
        selected_count = sum(feature.selected for feature in result.features)
        yield f"The final panel comprised {selected_count:,} of the features."
    if settings.is_balanced:
        yield "Classes were weighted in inverse proportion to their frequency."
    elif isinstance(settings.class_weight, dict):
        weights = _format_list([f"{weight:g} for {label!r}" for label, weight in settings.class_weight.items()])
        yield f"The predicted class maximized its probability times its weight: {weights}, and otherwise 1."
    if settings.threshold is not None:
        yield _describe_threshold(settings, result)


def _describe_search(settings: JobSettings, result: Result) -> str:
    """Return a noun phrase for the optimizer and its budget, with a citation if the optimizer is registered."""
    name = settings.optimizer.name
    optimizer = OPTIMIZERS.get(name)
    title = name if optimizer is None else f"{optimizer.title} [{optimizer.source}]"
    return f"{title} (population {settings.optimizer.population:,}, {result.search.evaluations:,} evaluations)"


def _describe_threshold(settings: JobSettings, result: Result) -> str:
    sentence = (
        f"The decision threshold for the positive class {settings.positive_class!r} "
        f"was a probability of {result.chosen.threshold:.3g}"
    )
    match settings.threshold:
        case Sensitivity(sensitivity=sensitivity):
            criterion = f"sensitivity of {sensitivity:.0%}"
        case Specificity(specificity=specificity):
            criterion = f"specificity of {specificity:.0%}"
        case _:
            return f"{sentence}."
    return f"{sentence}, chosen on out-of-fold predictions of the training rows for a {criterion}."


def _describe_evaluation(settings: JobSettings, result: Result, held_out: AnyHeldOut) -> Iterator[str]:
    evaluation = settings.evaluation
    if evaluation.folds:
        scheme = f"{evaluation.folds}-fold cross-validation"
    else:
        scheme = f"hold-out ({evaluation.test_fraction:.0%})"
    if evaluation.repeats > 1:
        scheme += f", repeated {evaluation.repeats} times"
    if held_out.subjects:
        scheme += f", grouped by subject ({held_out.subjects:,} subjects)"
    yield f"Performance was estimated on {held_out.rows:,} rows by stratified {scheme}."

    if _uses_earlier_selection(settings):
        yield "Every step, including the earlier feature selection, was repeated within each training fold."
    else:
        yield "Every step was repeated within each training fold."
    yield f"Scores are reported with 95% confidence intervals ({held_out.interval_method})."
    if isinstance(held_out, ClassificationScores) and held_out.positive_class is not None:
        yield f"Sensitivity and specificity refer to {held_out.positive_class!r} as the positive class."

    if result.baselines:
        baselines = _format_list([BASELINE_DESCRIPTIONS[name] for name in result.baselines])
        yield f"On the same folds, the model was compared with {baselines}."
    if held_out.p_value is not None:
        yield (
            f"In a permutation test, the whole procedure was repeated on {evaluation.permutations:,} permutations "
            f"of the labels (p = {held_out.p_value:.2g})."
        )


def _uses_earlier_selection(settings: JobSettings) -> bool:
    """Return whether `features` or `keep` is a panel that another job selected."""
    column_lists = (settings.features, getattr(settings, "keep", None))
    return any(isinstance(columns, Panel) and columns.job_id for columns in column_lists)


def _format_list(items: list[str]) -> str:
    """Join `items` as in "a, b and c"."""
    if len(items) == 1:
        return items[0]
    return f"{', '.join(items[:-1])} and {items[-1]}"
