import pytest

from swarmfit.learning.evaluation.statistics import compute_critical_difference
from swarmfit.server.web.study_figures import find_nonsignificant_groups
from tests.servers import get_success_json, load_sklearn_table


@pytest.fixture(scope="module")
def study(api):
    dataset_ids = [api.upload_dataset(load_sklearn_table(name), name=f"{name}_5%|\\x") for name in ("iris", "wine")]
    request = {
        "dataset_ids": dataset_ids,
        "optimizers": ["cmaes", {"name": "pso", "population": 2, "inertia": 0, "c1": 0, "c2": 0, "label": "a&b"}],
        "kind": "training",
        "repeats": 7,
        "seed": 0,
        "hidden": [2],
        "budget": {"evaluations": 600},
        "evaluation": {"method": "none"},
    }
    return get_success_json(api.post("/studies", json=request, headers={"Prefer": "wait=60"}))


def test_table_has_means_wins_and_ranks_and_escapes_names(api, study):
    fitness = study["result"]["summary"][0]["fitness"]
    mean = f"{fitness['mean']:.4g}"
    deviation = f"{fitness['std']:.4g}"
    markdown = api.get(f"/studies/{study['id']}/table.md").text.splitlines()
    latex = api.get(f"/studies/{study['id']}/table.tex").text.splitlines()
    assert markdown[2].startswith(rf"| iris\_5%\|\\x | **{mean} ± {deviation}** | ")
    assert markdown[4:] == ["| Wins/ties/losses of cmaes |  | 2/0/0 |", "| Mean rank | 1.00 | 2.00 |"]
    assert latex[2] == r"Dataset & cmaes & a\&b \\"
    assert latex[4].startswith(rf"iris\_5\%\textbar{{}}\textbackslash{{}}x & \textbf{{{mean} $\pm$ {deviation}}} & ")
    assert api.get(f"/studies/{study['id']}/table.md?measure=held_out_accuracy").status_code == 409


def test_ranks_figure_states_the_critical_difference(api, study):
    assert "critical difference 1.39" in api.get(f"/studies/{study['id']}/figures/ranks.svg").text


def test_critical_difference_matches_demsars_example():
    assert compute_critical_difference(4, 14) == pytest.approx(1.25, abs=0.005)


def test_nonsignificant_groups_are_maximal_and_omit_singletons():
    groups = find_nonsignificant_groups([1, 1.5, 2.1, 2.2, 4], critical_difference=1)
    assert groups == [(1, 1.5), (1.5, 2.2)]
