"""The results table of a paper: a row for each dataset and a column for each optimizer, followed by wins and ranks."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from swarmfit.errors import Conflict
from swarmfit.workflows.studies.markup import escape_latex, escape_markdown, format_number, render_markdown_table
from swarmfit.workflows.studies.schemas import Measure, Spread, StudiedDataset, StudyResult

TableFormat = Literal["md", "tex"]


class Cell(NamedTuple):
    text: str
    is_best: bool = False


Row = list[Cell]


def render_paper_table(
    result: StudyResult,
    datasets: Sequence[StudiedDataset],
    optimizer_labels: Sequence[str],
    measure: Measure,
    table_format: TableFormat,
) -> str:
    """Return the table of `measure`, with the best mean of each row in bold."""
    ranking_by_measure = {ranking.measure: ranking for ranking in result.rankings}
    if measure not in ranking_by_measure:
        raise Conflict(f"This study has no {measure}. Its measures are {list(ranking_by_measure)}.")
    mean_ranks = ranking_by_measure[measure].mean_ranks

    header = _build_plain_row("Dataset", *optimizer_labels)
    body = []
    for dataset in datasets:
        spreads = [getattr(row, measure) for row in result.summary if row.dataset_id == dataset.id]
        body.append([Cell(dataset.name), *_build_mean_cells(spreads, measure)])

    reference, *comparators = optimizer_labels
    outcome_counts = [_format_outcome_counts(result, measure, reference, comparator) for comparator in comparators]
    ranks = [f"{mean_ranks[label]:.2f}" if mean_ranks else "" for label in optimizer_labels]
    footer = [
        _build_plain_row(f"Wins/ties/losses of {reference}", "", *outcome_counts),
        _build_plain_row("Mean rank", *ranks),
    ]
    render = _render_markdown if table_format == "md" else _render_latex
    return render(header, body, footer)


def _build_plain_row(*texts: str) -> Row:
    return [Cell(text) for text in texts]


def _build_mean_cells(spreads: Sequence[Spread | None], measure: Measure) -> Row:
    """Return a cell for each spread. All the means that are displayed like the best one are marked as best."""
    select_best = min if measure == "fitness" else max
    best_text = format_number(select_best((spread.mean for spread in spreads if spread), default=None))
    cells = []
    for spread in spreads:
        if spread is None:
            cells.append(Cell(""))
            continue
        mean_text = format_number(spread.mean)
        text = mean_text if spread.std is None else f"{mean_text} ± {format_number(spread.std)}"
        cells.append(Cell(text, is_best=mean_text == best_text))
    return cells


def _format_outcome_counts(result: StudyResult, measure: Measure, reference: str, comparator: str) -> str:
    """Return the wins, ties and losses of `reference` against `comparator` over the datasets.

    A tie is a test without a significant difference. A pair that could not be tested is not counted.
    """
    counts = Counter(
        comparison.better
        for comparison in result.comparisons
        if (comparison.measure, comparison.a, comparison.b) == (measure, reference, comparator)
        and not comparison.is_untested(result.pair_count)
    )
    return f"{counts[reference]}/{counts[None]}/{counts[comparator]}"


def _render_markdown(header: Row, body: list[Row], footer: list[Row]) -> str:
    def format_row(row: Row) -> list[str]:
        return [f"**{cell.text}**" if cell.is_best else escape_markdown(cell.text) for cell in row]

    return render_markdown_table(format_row(header), map(format_row, body + footer)) + "\n"


def _render_latex(header: Row, body: list[Row], footer: list[Row]) -> str:
    def format_cell(cell: Cell) -> str:
        text = escape_latex(cell.text)
        return rf"\textbf{{{text}}}" if cell.is_best else text

    alignments = "l" + "r" * (len(header) - 1)
    lines = [rf"\begin{{tabular}}{{{alignments}}}", r"\hline"]
    for section in ([header], body, footer):
        lines.extend(" & ".join(map(format_cell, row)) + r" \\" for row in section)
        lines.append(r"\hline")
    lines.append(r"\end{tabular}")
    return "\n".join(lines) + "\n"
