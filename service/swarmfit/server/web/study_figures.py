"""The figures of a study: convergence curves and box plots for each dataset, and critical-difference diagrams."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from itertools import cycle
from math import ceil

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter
from matplotlib.typing import LineStyleType

from swarmfit.learning.evaluation.statistics import compute_critical_difference
from swarmfit.reports.plotting import (
    FIGURE_HEIGHT_INCHES,
    FIGURE_WIDTH_INCHES,
    PRIMARY_COLOR,
    TEXT_COLOR,
    Plotter,
    configure_convergence_axes,
    format_label,
    measure_max_width_inches,
)
from swarmfit.server.studies.schemas import Study, StudySummary
from swarmfit.workflows.studies.schemas import MEASURE_TITLES, Curves, EntryKey, Ranking, Run

OPTIMIZER_COLORS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333"]
"""Okabe and Ito's palette, whose colours are distinguishable with colour vision deficiency."""
LINE_STYLES: list[LineStyleType] = ["-", "--", ":", "-."]
MAX_QUARTILE_BANDS = 5
"""The maximum number of curves in a panel that has interquartile bands. More bands would obscure one another."""
MAX_PANEL_COLUMNS = 2
MAX_BOXPLOT_HEIGHT_INCHES = 60
"""The height at which a grid of box plots wraps to several datasets in each row."""
LEGEND_HANDLE_WIDTH_INCHES = 0.7
"""The width of a legend entry, excluding its label."""
LEGEND_ROW_HEIGHT_INCHES = 0.2


def build_study_plotters(
    study: Study, runs: list[Run], curves: Curves, max_dataset_count: int | None = None
) -> dict[str, Plotter]:
    """Return the plotters by figure name, with panels for the first `max_dataset_count` datasets that have a run."""
    ids_with_runs = {run.dataset_id for run in runs}  # a cancelled study may have none for some datasets
    datasets_with_runs = [dataset for dataset in study.datasets if dataset.id in ids_with_runs]
    plotted_study = study.model_copy(update={"datasets": datasets_with_runs[:max_dataset_count]})
    plotters: dict[str, Plotter] = {
        "boxplot": partial(plot_run_distributions, plotted_study, runs),
        "convergence": partial(plot_convergence, plotted_study, curves),
    }
    if study.result and len(study.optimizers) > 1 and study.result.rankings[0].datasets > 1:
        plotters["ranks"] = partial(plot_critical_difference, study.result.rankings)
    return plotters


def _group_by_dataset[Item: EntryKey](study: StudySummary, items: Sequence[Item]) -> list[tuple[str, list[Item]]]:
    """Return the title and the items of each dataset's panel."""
    return [
        (format_label(dataset.name), [item for item in items if item.dataset_id == dataset.id])
        for dataset in study.datasets
    ]


def plot_convergence(study: StudySummary, curves: Curves, figure: Figure) -> None:
    """Plot each optimizer's median convergence curve and interquartile band, in one panel for each dataset."""
    panels = _group_by_dataset(study, curves.items)
    labels = [format_label(optimizer) for optimizer in study.optimizers]
    column_count = min(len(panels), MAX_PANEL_COLUMNS)
    row_count = ceil(len(panels) / column_count)
    figure_width = FIGURE_WIDTH_INCHES * column_count
    legend_entry_width = measure_max_width_inches(labels) + LEGEND_HANDLE_WIDTH_INCHES
    legend_column_count = max(int(figure_width / legend_entry_width), 1)
    legend_height = LEGEND_ROW_HEIGHT_INCHES * ceil(len(labels) / legend_column_count)
    figure.set_size_inches(figure_width, FIGURE_HEIGHT_INCHES * row_count + legend_height)

    styles = zip(cycle(OPTIMIZER_COLORS), cycle(LINE_STYLES))
    style_by_optimizer = dict(zip(study.optimizers, styles, strict=False))
    for panel_number, (title, dataset_curves) in enumerate(panels, start=1):
        axes = figure.add_subplot(row_count, column_count, panel_number, title=title)
        for curve in dataset_curves:
            color, line_style = style_by_optimizer[curve.optimizer]
            axes.plot(curve.evaluations, curve.median, color=color, linestyle=line_style, marker=".", markevery=[-1])
            if len(dataset_curves) <= MAX_QUARTILE_BANDS:
                axes.fill_between(
                    curve.evaluations, curve.lower_quartile, curve.upper_quartile, color=color, alpha=0.12, linewidth=0
                )
        configure_convergence_axes(axes)
    handles = [Line2D([], [], color=color, linestyle=line_style) for color, line_style in style_by_optimizer.values()]
    figure.legend(handles, labels, loc="outside lower center", ncols=legend_column_count)


def plot_run_distributions(study: StudySummary, runs: list[Run], figure: Figure) -> None:
    """Plot a grid of box plots of the runs, with a row for each dataset and a column for each measure."""
    panels = _group_by_dataset(study, runs)
    labels = [format_label(optimizer) for optimizer in study.optimizers]
    axis_titles = {"fitness": "Fitness (lower is better)"}
    axis_titles |= {
        measure: title
        for measure, title in MEASURE_TITLES.items()
        if measure != "fitness" and getattr(runs[0], measure) is not None
    }
    row_height = 0.9 + 0.28 * len(labels)
    panels_per_row = ceil(len(panels) / (MAX_BOXPLOT_HEIGHT_INCHES // row_height))
    row_count = ceil(len(panels) / panels_per_row)
    column_count = panels_per_row * len(axis_titles)
    figure.set_size_inches(measure_max_width_inches(labels) + 3.8 * column_count, row_count * row_height)

    grid = figure.subplots(row_count, column_count, sharey="row", squeeze=False).reshape(-1, len(axis_titles))
    for unused_axes in grid[len(panels) :].flat:
        unused_axes.set_visible(False)
    for axes_row, (dataset_title, dataset_runs) in zip(grid, panels, strict=False):
        for axes, (measure, axis_title) in zip(axes_row, axis_titles.items(), strict=True):
            values_by_optimizer = [
                [getattr(run, measure) for run in dataset_runs if run.optimizer == optimizer]
                for optimizer in study.optimizers
            ]
            axes.boxplot(
                values_by_optimizer,
                orientation="horizontal",
                widths=0.55,
                showcaps=False,
                manage_ticks=False,
                patch_artist=True,
                boxprops={"facecolor": "#cfe1f0", "edgecolor": PRIMARY_COLOR},
                whiskerprops={"color": PRIMARY_COLOR},
                medianprops={"color": TEXT_COLOR, "linewidth": 1.5},
                flierprops={"markersize": 3, "markeredgecolor": PRIMARY_COLOR},
            )
            axes.set(xlabel=axis_title, ylim=(len(labels) + 0.6, 0.4))
            axes.set_yticks(range(1, len(labels) + 1), labels)
            axes.tick_params(axis="y", length=0)
            axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
            axes.grid(axis="x")
            if measure == "held_out_accuracy":
                axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=1))
        axes_row[0].set_title(dataset_title)


def plot_critical_difference(rankings: list[Ranking], figure: Figure) -> None:
    """Plot Demšar's critical-difference diagram for each of `rankings`."""
    labels = [format_label(optimizer) for optimizer in rankings[0].mean_ranks]
    margin_width = measure_max_width_inches(labels) + 0.6
    diagram_height = 1.2 + 0.16 * len(labels)
    figure.set_size_inches(2 * margin_width + 3, len(rankings) * diagram_height)
    axes_column = figure.subplots(len(rankings), squeeze=False)[:, 0]
    for axes, ranking in zip(axes_column, rankings, strict=True):
        _plot_ranking(axes, ranking, optimizer_count=len(labels))


def _plot_ranking(axes: Axes, ranking: Ranking, optimizer_count: int) -> None:
    """Plot one diagram. The y axis points down: first a bar for each nonsignificant group, then the labels."""
    critical_difference = compute_critical_difference(optimizer_count, ranking.datasets)
    groups = find_nonsignificant_groups(list(ranking.mean_ranks.values()), critical_difference)
    for group_index, rank_range in enumerate(groups):
        bar_y = 0.5 + group_index / 2
        axes.plot(rank_range, [bar_y, bar_y], color=PRIMARY_COLOR, linewidth=3.5, solid_capstyle="round", zorder=3)

    left_x = 0.9
    right_x = optimizer_count + 0.1
    for index, (optimizer, mean_rank) in enumerate(ranking.mean_ranks.items()):
        is_left = index < optimizer_count / 2
        label_row = min(index, optimizer_count - 1 - index)
        label_x = left_x if is_left else right_x
        label_y = 1 + len(groups) / 2 + label_row
        label = f" {format_label(optimizer)} ({mean_rank:.2f}) "
        axes.plot([mean_rank, mean_rank, label_x], [0, label_y, label_y], color=TEXT_COLOR, linewidth=0.7)
        axes.text(label_x, label_y, label, ha="right" if is_left else "left", va="center")

    bottom_y = 1 + (len(groups) + optimizer_count) / 2
    axes.set(xlim=(left_x, right_x), ylim=(bottom_y, 0), xticks=range(1, optimizer_count + 1), yticks=[])
    axes.set_title(f"{MEASURE_TITLES[ranking.measure]}: critical difference {critical_difference:.2f}", loc="center")
    axes.xaxis.tick_top()
    for side, spine in axes.spines.items():
        spine.set_visible(side == "top")


def find_nonsignificant_groups(mean_ranks: list[float], critical_difference: float) -> list[tuple[float, float]]:
    """Return the lowest and highest rank of each maximal group that spans less than `critical_difference`.

    `mean_ranks` must be in ascending order. Groups of one optimizer are omitted.
    """
    first_index_by_last: dict[int, int] = {}
    for first_index, mean_rank in enumerate(mean_ranks):
        last_index = bisect_left(mean_ranks, mean_rank + critical_difference) - 1
        first_index_by_last.setdefault(last_index, first_index)
    return [
        (mean_ranks[first_index], mean_ranks[last_index])
        for last_index, first_index in first_index_by_last.items()
        if last_index > first_index
    ]
