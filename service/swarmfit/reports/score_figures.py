"""Figures of predictive performance, on a job's held-out rows or on an external cohort."""

from functools import partial
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from swarmfit.learning.results import AnyScores, ClassificationScores
from swarmfit.learning.targets.base import LabelledPredictions
from swarmfit.reports.plotting import (
    FIGURE_HEIGHT_INCHES,
    FIGURE_WIDTH_INCHES,
    PRIMARY_COLOR,
    TEXT_COLOR,
    Plotter,
    format_label,
    measure_max_width_inches,
)

MAX_ANNOTATED_CLASSES = 32
"""The class count above which a confusion matrix omits its cell counts and labels only some classes."""
MIN_MATRIX_SIDE_INCHES = 2.3
WHITE_TEXT_THRESHOLD = 0.65
"""The row fraction above which a confusion matrix cell is dark enough to need white text."""
DENSE_SCATTER_POINTS = 500
"""The point count from which a scatter plot's markers are more transparent, so that overlaps show."""
MAX_VECTOR_POINTS = 2000
"""The point count above which a scatter plot is rasterized, to limit the size of an SVG."""
CONFUSION_COLORMAP = LinearSegmentedColormap.from_list("confusion", ["#eef2f6", "#7fb0d8", "#134a78"])


def get_score_plotters(scores: AnyScores, predictions: LabelledPredictions | None) -> dict[str, Plotter]:
    """Return a plotter for every figure that applies to `scores`, by figure name. Regression needs `predictions`."""
    if not isinstance(scores, ClassificationScores):
        return {"predicted": partial(plot_predicted_vs_measured, predictions)} if predictions else {}
    plotters: dict[str, Plotter] = {"confusion": partial(plot_confusion_matrix, scores)}
    if scores.roc:
        plotters["roc"] = partial(plot_roc_curve, scores)
    if scores.calibration:
        plotters["calibration"] = partial(plot_calibration_curve, scores)
    return plotters


def _add_square_axes(figure: Figure, x_label: str, y_label: str, limits: tuple[float, float] = (-0.02, 1.02)) -> Axes:
    """Add square axes that span `limits` in both directions and show the identity line."""
    figure.set_size_inches(FIGURE_WIDTH_INCHES, FIGURE_WIDTH_INCHES - 0.4)
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label, xlim=limits, ylim=limits, box_aspect=1)
    axes.plot(limits, limits, color=TEXT_COLOR, linewidth=0.7, linestyle=":")
    return axes


def plot_roc_curve(scores: ClassificationScores, figure: Figure) -> None:
    assert scores.roc
    assert scores.roc_auc_interval
    class_suffix = "" if scores.positive_class is None else f" for {format_label(scores.positive_class)}"
    axes = _add_square_axes(figure, "1 − specificity", f"Sensitivity{class_suffix}")
    # Repeating every coordinate turns the points into a step curve.
    false_positive_rates = np.linspace(0, 1, len(scores.roc) + 1).repeat(2)
    true_positive_rates = [0, *np.repeat(scores.roc, 2), 1]
    auc_lower, auc_upper = scores.roc_auc_interval
    auc_label = f"AUC {scores.roc_auc:.3f} ({auc_lower:.3f} to {auc_upper:.3f})"
    axes.plot(false_positive_rates, true_positive_rates, color=PRIMARY_COLOR, label=auc_label)
    if scores.sensitivity is not None and scores.specificity is not None:
        operating_point = (1 - scores.specificity, scores.sensitivity)
        axes.plot(*operating_point, "o", color=TEXT_COLOR, markersize=4, label="The model's decisions")
    axes.legend(loc="lower right")


def plot_calibration_curve(scores: ClassificationScores, figure: Figure) -> None:
    class_name = "the likeliest class" if scores.positive_class is None else format_label(scores.positive_class)
    axes = _add_square_axes(figure, f"Probability given to {class_name}", "Observed frequency")
    bins = [(point.rows, point.predicted, point.observed) for point in scores.calibration or ()]
    row_counts, predicted, observed = np.array(bins).T
    marker_areas = 8 + 150 * row_counts / row_counts.sum()
    axes.plot(predicted, observed, color=PRIMARY_COLOR, linewidth=0.8)
    axes.scatter(predicted, observed, s=marker_areas, c=PRIMARY_COLOR, zorder=3, clip_on=False)


def plot_predicted_vs_measured(predictions: LabelledPredictions, figure: Figure) -> None:
    values = np.array([predictions.labels, predictions.predicted])
    margin = np.ptp(values) / 25 or 1
    axes = _add_square_axes(figure, "Measured", "Predicted", (values.min() - margin, values.max() + margin))
    measured, predicted = values
    opacity = 0.7 if len(measured) < DENSE_SCATTER_POINTS else 0.3
    is_rasterized = len(measured) > MAX_VECTOR_POINTS
    axes.scatter(measured, predicted, s=10, c=PRIMARY_COLOR, alpha=opacity, linewidths=0, rasterized=is_rasterized)


def plot_confusion_matrix(scores: ClassificationScores, figure: Figure) -> None:
    """Plot the confusion matrix, with every cell colored by its fraction of the true class."""
    counts = np.array(scores.confusion)
    class_count = len(counts)
    row_fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    is_annotated = class_count <= MAX_ANNOTATED_CLASSES
    tick_indices = np.arange(0, class_count, ceil(class_count / MAX_ANNOTATED_CLASSES))
    tick_labels = [format_label(scores.classes[index].label, max_width=22) for index in tick_indices]

    # These sizes are in inches. A cell must be wide enough for the largest count.
    label_width = measure_max_width_inches(tick_labels)
    cell_width = max(measure_max_width_inches([str(counts.max())]) + 0.02, 0.2)
    matrix_side = max(MIN_MATRIX_SIDE_INCHES, len(tick_indices) * cell_width)
    are_labels_rotated = label_width + 0.05 > matrix_side / len(tick_indices)
    rotated_label_height = 0.7 * label_width if are_labels_rotated else 0
    figure_width = max(FIGURE_WIDTH_INCHES, matrix_side + label_width + 1.4)
    figure_height = matrix_side + rotated_label_height + FIGURE_HEIGHT_INCHES - MIN_MATRIX_SIDE_INCHES
    figure.set_size_inches(figure_width, figure_height)
    figure.set_layout_engine("compressed")

    axes = figure.add_subplot(xlabel="Predicted class", ylabel="True class", aspect="equal", frame_on=False)
    mesh = axes.pcolormesh(row_fractions, cmap=CONFUSION_COLORMAP, vmin=0, vmax=1, rasterized=not is_annotated)
    tick_positions = tick_indices + 0.5
    if are_labels_rotated:
        axes.set_xticks(tick_positions, tick_labels, rotation=45, rotation_mode="xtick")
    else:
        axes.set_xticks(tick_positions, tick_labels)
    axes.set_yticks(tick_positions, tick_labels)
    axes.tick_params(length=0)
    axes.invert_yaxis()
    colorbar = figure.colorbar(
        mesh, format=PercentFormatter(1), label="Fraction of the true class", aspect=matrix_side * 10
    )
    colorbar.ax.spines[:].set_visible(False)

    if is_annotated:
        mesh.set(edgecolor="white", linewidth=0.8)
        font_size = 10 if class_count <= 8 else 7.5
        for row, column in np.argwhere(counts):
            color = "white" if row_fractions[row, column] > WHITE_TEXT_THRESHOLD else TEXT_COLOR
            text = axes.text(column + 0.5, row + 0.5, str(counts[row, column]), color=color, size=font_size)
            text.set(ha="center", va="center_baseline", in_layout=False)
