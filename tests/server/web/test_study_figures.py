from types import SimpleNamespace

from matplotlib.figure import Figure

from swarmfit.server.web import study_figures
from swarmfit.workflows.studies.schemas import MEASURE_TITLES


def test_box_plots_wrap_at_the_height_limit(monkeypatch):
    monkeypatch.setattr(study_figures, "MAX_BOXPLOT_HEIGHT_INCHES", 3)
    datasets = [SimpleNamespace(id=name, name=name) for name in "abc"]
    measures = dict.fromkeys(MEASURE_TITLES) | {"fitness": 0.5}
    runs = [SimpleNamespace(dataset_id=dataset.id, optimizer="pso", **measures) for dataset in datasets]
    figure = Figure()
    study_figures.plot_run_distributions(SimpleNamespace(datasets=datasets, optimizers=["pso"]), runs, figure)
    assert figure.get_figheight() <= 3
    assert [axes.get_title() + axes.get_title("left") for axes in figure.axes if axes.get_visible()] == list("abc")
