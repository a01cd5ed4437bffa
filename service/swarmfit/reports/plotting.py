"""The Matplotlib style of all figures, rendering to bytes, and labels for user-supplied text."""

import unicodedata
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from io import BytesIO
from itertools import accumulate
from math import sqrt
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

Plotter = Callable[[Figure], None]
"""A function that draws on an empty figure."""

PRIMARY_COLOR = "#1f6aa5"
MUTED_COLOR = "#b9c3cc"
TEXT_COLOR = "#1c232b"
FIGURE_WIDTH_INCHES, FIGURE_HEIGHT_INCHES = 4.4, 3.0
"""The default figure size. Text stays above 7 points when such a figure is scaled to a journal column."""
FONT_FAMILY = "DejaVu Sans"
POINTS_PER_INCH = 72
MAX_DOTS_PER_INCH = 300
MAX_IMAGE_SIDE_PIXELS = 10_000
MAX_IMAGE_PIXELS = 25_000_000
"""The limit on the area of a raster image, which takes 4 bytes per pixel to render."""

_RC_PARAMS = {
    "font.family": "sans-serif",
    "font.sans-serif": [FONT_FAMILY, "Verdana", "Arial"],
    "font.size": 9,
    "text.parse_math": False,
    "text.color": TEXT_COLOR,
    "axes.labelcolor": TEXT_COLOR,
    "axes.labelpad": 6,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.edgecolor": "#6b7580",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 9),
    "grid.color": "#e6e9ec",
    "grid.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.frameon": False,
    "figure.figsize": (FIGURE_WIDTH_INCHES, FIGURE_HEIGHT_INCHES),
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.hspace": 0.08,
    "figure.constrained_layout.wspace": 0.06,
    "svg.fonttype": "none",  # keeps text editable, and lets the viewer supply a font for any script
    "svg.hashsalt": "swarmfit",
}
MATPLOTLIB_STYLE: list[Any] = ["default", _RC_PARAMS]
"""The style for callers to apply. Matplotlib's style is process-wide, so setting it here would restyle a notebook."""

warnings.filterwarnings("ignore", "Glyph .* missing from font", module=__name__)
_image_format: ContextVar[str] = ContextVar("image_format", default="png")
"""The format that the current thread is rendering, which determines the characters that a label can contain."""


def render_figure(plotter: Plotter, image_format: str) -> bytes:
    """Return the figure that `plotter` draws, encoded as `image_format`.

    Under `MATPLOTLIB_STYLE` the bytes are deterministic and independent of the machine's matplotlibrc.
    """
    _image_format.set(image_format)
    figure = Figure()
    plotter(figure)
    buffer = BytesIO()
    figure.savefig(buffer, format=image_format, dpi=_select_resolution(figure), metadata={"Date": None})
    return buffer.getvalue()


def _select_resolution(figure: Figure) -> int:
    """Return the most dots per inch, up to `MAX_DOTS_PER_INCH`, at which `figure` is within the pixel limits."""
    width, height = figure.get_size_inches()
    side_limit = MAX_IMAGE_SIDE_PIXELS / max(width, height)
    area_limit = sqrt(MAX_IMAGE_PIXELS / (width * height))
    return int(min(MAX_DOTS_PER_INCH, side_limit, area_limit))


def configure_convergence_axes(axes: Axes) -> None:
    axes.set(xlabel="Candidates evaluated", ylabel="Best fitness (lower is better)", xlim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid(axis="y")


def format_label(text: object, max_width: int = 30) -> str:
    """Return `text` as one line of at most `max_width` character cells, with undrawable characters escaped.

    Longer text is truncated in the middle, because names tend to differ at their ends.
    """
    tokens = [character if _is_drawable(character) else ascii(character)[1:-1] for character in str(text)]
    if sum(map(_measure_display_width, tokens)) <= max_width:
        return "".join(tokens)
    head = _truncate_to_width(tokens, max_width // 2)
    reversed_tail = _truncate_to_width(tokens[::-1], (max_width - 1) // 2)
    return "".join([*head, "…", *reversed(reversed_tail)])


def _is_drawable(character: str) -> bool:
    if not character.isprintable():
        return False
    if _image_format.get() == "svg":
        return True
    # A PNG would show every character that the font lacks as the same placeholder box.
    font = get_font(findfont(FONT_FAMILY))
    return font.get_char_index(ord(character)) != 0


def _measure_display_width(text: str) -> int:
    """Return the width of `text` in character cells. Wide and fullwidth East Asian characters take two."""
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def _truncate_to_width(tokens: list[str], max_width: int) -> list[str]:
    """Return the longest prefix of `tokens` whose display width is at most `max_width`."""
    cumulative_widths = accumulate(map(_measure_display_width, tokens[:max_width]))
    token_count = sum(width <= max_width for width in cumulative_widths)
    return tokens[:token_count]


def measure_max_width_inches(labels: list[str]) -> float:
    """Return the rendered width of the widest of `labels`, in the current default font."""
    extents = (text_to_path.get_text_width_height_descent(label, FontProperties(), ismath=False) for label in labels)
    max_width_points = max((width for width, _, _ in extents), default=0)
    return max_width_points / POINTS_PER_INCH
