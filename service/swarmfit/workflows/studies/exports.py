"""Exports of a study: its runs and its summary as named columns, and its result as a Markdown document."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from swarmfit.workflows.studies.markup import escape_markdown, format_number, render_markdown_table
from swarmfit.workflows.studies.schemas import (
    SUMMARY_METRICS,
    Comparison,
    EntryKey,
    EntrySummary,
    Run,
    Spread,
    StudiedDataset,
    StudyResult,
)

ColumnIterator = Iterator[tuple[str, list[Any]]]
"""Pairs of a column's name and its values."""

NESTED_RUN_FIELDS = ("fold_accuracies", "fold_r2", "baselines")
"""The fields of a `Run` that are exported as several columns."""


def iter_run_columns(runs: Sequence[Run], datasets: Sequence[StudiedDataset]) -> ColumnIterator:
    """Yield the columns of a table with a row for each run. A run with fewer folds is padded with None."""
    yield "dataset", _list_dataset_names(runs, datasets)
    for name in Run.model_fields:
        if name not in NESTED_RUN_FIELDS:
            yield name, [getattr(run, name) for run in runs]
    score_name = runs[0].score_name
    for baseline in runs[0].baselines:
        yield f"{baseline}_{score_name}", [run.baselines[baseline] for run in runs]
    for fold in range(max(len(run.fold_scores) for run in runs)):
        scores = [run.fold_scores[fold] if fold < len(run.fold_scores) else None for run in runs]
        yield f"fold_{fold + 1}_{score_name}", scores


def iter_summary_columns(summary: Sequence[EntrySummary], datasets: Sequence[StudiedDataset]) -> ColumnIterator:
    """Yield the columns of a table with a row for each entry."""
    yield "dataset", _list_dataset_names(summary, datasets)
    for name in ("dataset_id", "optimizer", "runs"):
        yield name, [getattr(row, name) for row in summary]
    for metric, spreads in _collect_spreads_by_metric(summary).items():
        for statistic in Spread.model_fields:
            yield f"{metric}_{statistic}", [getattr(spread, statistic) if spread else None for spread in spreads]


def render_markdown_summary(result: StudyResult, datasets: Sequence[StudiedDataset]) -> str:
    """Return a document with each dataset's summary and tests, and the rankings if there are several datasets."""
    blocks = ["Each figure is the mean ± the standard deviation over the runs.", *result.warnings]
    pair_count = result.pair_count
    for dataset in datasets:
        blocks.append(f"## {escape_markdown(dataset.name)}")
        blocks.append(_render_summary_table([row for row in result.summary if row.dataset_id == dataset.id]))
        comparison_rows = [
            _format_comparison(comparison, pair_count)
            for comparison in result.comparisons
            if comparison.dataset_id == dataset.id
        ]
        if comparison_rows:
            blocks.append(_render_text_table(["measure", "a", "b", "effect", "adjusted p", "better"], comparison_rows))
    if len(datasets) > 1:
        for ranking in result.rankings:
            rank_rows = [(optimizer, f"{rank:.2f}") for optimizer, rank in ranking.mean_ranks.items()]
            blocks.append(f"## Ranks by {escape_markdown(ranking.measure)}")
            blocks.append(_render_text_table(["optimizer", "mean rank"], rank_rows))
            blocks.append(ranking.reason or f"Friedman's test: p = {format_number(ranking.p_value)}.")
    return "\n\n".join(blocks) + "\n"


def _list_dataset_names(rows: Sequence[EntryKey], datasets: Sequence[StudiedDataset]) -> list[str]:
    name_by_id = {dataset.id: dataset.name for dataset in datasets}
    return [name_by_id[row.dataset_id] for row in rows]


def _collect_spreads_by_metric(summary: Sequence[EntrySummary]) -> dict[str, list[Spread | None]]:
    """Return a spread for each row of `summary`, by metric. Each baseline's score is a further metric."""
    spreads_by_metric = {metric: [getattr(row, metric) for row in summary] for metric in SUMMARY_METRICS}
    score_name = "r2" if any(row.held_out_r2 for row in summary) else "accuracy"
    for baseline in dict.fromkeys(name for row in summary for name in row.baselines):
        spreads_by_metric[f"{baseline}_{score_name}"] = [row.baselines.get(baseline) for row in summary]
    return spreads_by_metric


def _render_summary_table(summary: Sequence[EntrySummary]) -> str:
    columns = {"optimizer": [row.optimizer for row in summary], "runs": [str(row.runs) for row in summary]}
    for metric, spreads in _collect_spreads_by_metric(summary).items():
        if any(spreads):
            columns[metric.replace("_", " ")] = [_format_spread(spread) for spread in spreads]
    return _render_text_table(list(columns), zip(*columns.values(), strict=True))


def _format_comparison(comparison: Comparison, pair_count: int) -> list[str]:
    outcome = "could not be tested" if comparison.is_untested(pair_count) else comparison.better
    return [
        comparison.measure,
        comparison.a,
        comparison.b,
        format_number(comparison.effect),
        comparison.reason or format_number(comparison.p_adjusted),
        outcome or "",
    ]


def _format_spread(spread: Spread | None) -> str:
    if spread is None:
        return ""
    if not spread.std:
        return format_number(spread.mean)
    return f"{format_number(spread.mean)} ± {format_number(spread.std)}"


def _render_text_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table whose cells are plain text."""
    escaped_header = [escape_markdown(title) for title in header]
    escaped_rows = [[escape_markdown(cell) for cell in row] for row in rows]
    return render_markdown_table(escaped_header, escaped_rows)
