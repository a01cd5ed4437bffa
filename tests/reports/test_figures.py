import struct
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from xml.etree import ElementTree

import matplotlib.style
import numpy as np
import pytest

from swarmfit.learning.results import ClassificationScores, ClassScore, FeatureResult
from swarmfit.reports.job_figures import plot_features
from swarmfit.reports.plotting import MATPLOTLIB_STYLE, render_figure
from swarmfit.reports.score_figures import plot_confusion_matrix

# Matplotlib emits a layout warning when labels leave no space for the axes.
pytestmark = pytest.mark.filterwarnings("error:.*layout", "ignore:Glyph")

EDGE_CASE_NAMES = ["$x^$ and $5", "<script>", "a\x00b\nc", "\ud800", "血圧", "start" + "W" * 500 + "end", "漢" * 200]


@pytest.fixture(autouse=True)
def _matplotlib_style():
    with matplotlib.style.context(MATPLOTLIB_STYLE):
        yield


def render_svg_texts(plotter):
    svg = ElementTree.fromstring(render_figure(plotter, "svg"))
    return [element.text for element in svg.findall(".//{*}text")]


def make_feature_plotter(names, forced_names=()):
    features = [
        FeatureResult.model_construct(name=name, selected=True, weight=1 / rank, frequency=1 / rank)
        for rank, name in enumerate(names, 1)
    ]
    return partial(plot_features, features, forced_names)


def make_confusion_plotter(labels):
    classes = [ClassScore.model_construct(label=label) for label in labels]
    counts = np.diag(range(1000, 1000 + len(labels))).tolist()
    scores = ClassificationScores.model_construct(classes=classes, confusion=counts)
    return partial(plot_confusion_matrix, scores)


@pytest.mark.parametrize("make_plotter", [make_feature_plotter, make_confusion_plotter])
def test_labels_are_escaped_and_truncated_to_one_line(make_plotter):
    texts = render_svg_texts(make_plotter(EDGE_CASE_NAMES))
    assert {"$x^$ and $5", "<script>", r"a\x00b\nc", r"\ud800", "血圧"} <= set(texts)
    assert any(text.startswith("start") and text.endswith("end") and len(text) <= 30 for text in texts)


def test_png_escapes_characters_missing_from_the_font():
    image = render_figure(make_feature_plotter(["血"]), "png")
    assert image == render_figure(make_feature_plotter([r"\u8840"]), "png")
    assert image != render_figure(make_feature_plotter(["圧"]), "png")


@pytest.mark.parametrize(("inches", "expected_pixels"), [((4, 3), (1200, 900)), ((2, 100), (200, 10_000))])
def test_png_resolution_is_reduced_to_the_pixel_limit(inches, expected_pixels):
    image = render_figure(lambda figure: figure.set_size_inches(inches), "png")
    assert struct.unpack_from(">II", image, offset=16) == expected_pixels


def test_forced_features_are_not_plotted():
    texts = render_svg_texts(make_feature_plotter(["age", "gene"], forced_names=["age"]))
    assert "gene" in texts
    assert "age" not in texts
    assert "age" not in render_svg_texts(make_feature_plotter(["age"], forced_names=["age"]))


def test_svg_rendering_is_deterministic():
    assert render_figure(make_feature_plotter("abc"), "svg") == render_figure(make_feature_plotter("abc"), "svg")


def test_only_the_highest_weighted_features_are_plotted():
    names = [f"gene{index}" for index in range(7000)]
    texts = render_svg_texts(make_feature_plotter(names))
    assert [text for text in texts if text.startswith("gene")] == names[:20]
    assert "The first 20 of 7,000 features used" in texts


@pytest.mark.parametrize(("class_count", "labels_per_axis", "annotation_count"), [(26, 26, 26), (100, 25, 0)])
def test_confusion_matrix_omits_text_that_does_not_fit(class_count, labels_per_axis, annotation_count):
    texts = render_svg_texts(make_confusion_plotter([f"c{index}" for index in range(class_count)]))
    assert sum(text.startswith("c") for text in texts) == 2 * labels_per_axis
    assert sum(text.isdigit() for text in texts) == annotation_count


def test_concurrent_rendering_matches_sequential_rendering():
    render = partial(render_figure, make_feature_plotter(["血", "b"]))
    image_formats = ["svg", "png"]
    with ThreadPoolExecutor(4) as pool:
        concurrent_images = list(pool.map(render, image_formats * 2))
    sequential_images = [render(image_format) for image_format in image_formats]
    assert concurrent_images == sequential_images * 2
