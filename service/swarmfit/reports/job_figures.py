"""The figures of a job's search and of the features that it selected."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from swarmfit.learning.evaluation.aggregation import HeldOutPredictions
from swarmfit.learning.results import FeatureResult, FrontPoint, PanelSize, Result
from swarmfit.learning.settings import CommonSettings
from swarmfit.learning.targets.base import LabelledPredictions
from swarmfit.optimizers.history import History
from swarmfit.reports.plotting import (
    FIGURE_WIDTH_INCHES,
    MUTED_COLOR,
    PRIMARY_COLOR,
    TEXT_COLOR,
    Plotter,
    configure_convergence_axes,
    format_label,
    measure_max_width_inches,
)
from swarmfit.reports.score_figures import get_score_plotters

MAX_PLOTTED_FEATURES = 20


def get_job_plotters(
    settings: CommonSettings, result: Result | None, history: History | None, held_out: HeldOutPredictions | None
) -> dict[str, Plotter]:
    """Return a plotter for every figure that the job has the data for, by figure name."""
    plotters: dict[str, Plotter] = {}
    if history:
        plotters["convergence"] = partial(plot_convergence, history)
    if not result:
        return plotters

    plotters["features"] = partial(plot_features, result.features, settings.forced_features)
    if result.held_out:
        predictions = LabelledPredictions(held_out.labels, held_out.outputs, held_out.predicted) if held_out else None
        plotters |= get_score_plotters(result.held_out, predictions)
    selected_count = sum(feature.selected for feature in result.features)
    if result.sizes:
        plotters["sizes"] = partial(plot_panel_sizes, result.sizes, selected_count)
    if result.front:
        plotters["front"] = partial(plot_pareto_front, result.front, selected_count)
    return plotters


def plot_convergence(history: History, figure: Figure) -> None:
    axes = figure.add_subplot()
    axes.step(history.evaluations, history.best_fitness, where="post", color=PRIMARY_COLOR)
    axes.plot(history.evaluations[-1], history.best_fitness[-1], "o", color=PRIMARY_COLOR, markersize=4)
    configure_convergence_axes(axes)


def plot_features(features: list[FeatureResult], forced_names: list[str], figure: Figure) -> None:
    """Plot the weight and the selection frequency of the features that the model or any fold uses.

    Features in `forced_names` are omitted. So is a measure that is equal for all features, unless no other remains.
    """
    used_features = [
        feature for feature in features if (feature.selected or feature.frequency) and feature.name not in forced_names
    ]
    used_features.sort(key=lambda feature: (-feature.weight, -(feature.frequency or 0)))
    plotted_features = used_features[:MAX_PLOTTED_FEATURES]
    bar_count = len(plotted_features)

    values_by_measure = {}
    frequencies = [feature.frequency or 0 for feature in plotted_features]
    has_distinct_weights = len({feature.weight for feature in used_features if feature.selected}) > 1
    if has_distinct_weights or not any(frequencies):
        values_by_measure["Relative weight"] = [feature.weight for feature in plotted_features]
    if not values_by_measure or len(set(frequencies)) > 1:
        values_by_measure["Fraction of folds"] = frequencies

    labels = [format_label(feature.name) for feature in plotted_features]
    width_inches = max(FIGURE_WIDTH_INCHES, measure_max_width_inches(labels) + 1.6 * len(values_by_measure))
    height_inches = 1.1 + 0.19 * bar_count
    figure.set_size_inches(width_inches, height_inches)

    colors = [PRIMARY_COLOR if feature.selected else MUTED_COLOR for feature in plotted_features]
    [subplots] = figure.subplots(ncols=len(values_by_measure), sharey=True, squeeze=False)
    for axes, (measure, values) in zip(subplots, values_by_measure.items(), strict=True):
        axes.barh(range(bar_count), values, height=0.66, color=colors)
        axes.set(xlabel=measure, xlim=(0, 1), ylim=(max(bar_count, 1) - 0.4, -0.6))
        axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
        axes.set_yticks(range(bar_count), labels)
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="x")
    if MUTED_COLOR in colors:
        handles = [
            Patch(color=PRIMARY_COLOR, label="In the model"),
            Patch(color=MUTED_COLOR, label="Only in some folds"),
        ]
        figure.legend(handles=handles, loc="outside lower right", ncols=2, handlelength=1)
    if bar_count < len(used_features):
        figure.suptitle(f"The first {bar_count} of {len(used_features):,} features used", x=0.99, ha="right", size=9)


def plot_pareto_front(points: list[FrontPoint], selected_count: int, figure: Figure) -> None:
    sizes = [point.size for point in points]
    fitness_values = [point.fitness for point in points]
    axes = figure.add_subplot(xlabel="Features in the subset", ylabel="Best fitness (lower is better)")
    axes.plot(sizes, fitness_values, "o-", color=PRIMARY_COLOR, markersize=3.5)
    _mark_selected_count(axes, selected_count)


def plot_panel_sizes(points: list[PanelSize], selected_count: int, figure: Figure) -> None:
    """Plot the held-out score and its confidence interval against the panel size."""
    is_regression = points[0].accuracy is None
    metric_name = "RMSE" if is_regression else "accuracy"
    sizes = [point.size for point in points]
    scores = [point.accuracy or point.rmse or 0 for point in points]
    lower_bounds, upper_bounds = np.transpose([point.interval for point in points])

    axes = figure.add_subplot(xlabel="Features in the panel", ylabel=f"Held-out {metric_name}")
    axes.fill_between(sizes, lower_bounds, upper_bounds, color=PRIMARY_COLOR, alpha=0.12, linewidth=0)
    axes.plot(sizes, scores, "o-", color=PRIMARY_COLOR, markersize=3.5)
    if not is_regression:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    _mark_selected_count(axes, selected_count)


def _mark_selected_count(axes: Axes, selected_count: int) -> None:
    """Draw a vertical line at `selected_count`, and give the x axis integer ticks."""
    line = axes.axvline(selected_count, color=TEXT_COLOR, linewidth=0.7, linestyle=":")
    label = f"The model keeps {selected_count:,}"
    axes.legend([line], [label], loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")
