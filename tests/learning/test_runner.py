import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from swarmfit.learning.families.neighbours.scorer import L2_PENALTY_BY_KIND
from swarmfit.learning.families.neighbours.tuning import DISTANCE_SCALE_GRID
from swarmfit.learning.families.registry import describe_model
from swarmfit.learning.fit import Fit
from swarmfit.learning.model import Model
from swarmfit.learning.runner import run_fit
from tests.learning.helpers import (
    SINGLE_MODEL_KINDS,
    load_iris_samples,
    load_wine_samples,
    make_samples,
    make_settings,
    predict_probabilities,
    run_final_fit,
    run_full_job,
)
from tests.learning.oracles import compute_neighbour_fitness, compute_network_loss, compute_vote_fractions

SMALL_BUDGET = {"budget": {"iterations": 5}}
FEATURE_SEARCH_KINDS = ["feature_selection", "feature_scaling"]


def get_fast_options(kind):
    """Return options for a short search, with a fixed `weight_decay` so that a network does not tune it."""
    return SMALL_BUDGET | ({"weight_decay": 1} if kind == "training" else {})


def encode_inputs(description, samples):
    """Return the model inputs that a client would compute from the model's published `description`."""
    inputs = []
    for model_input in description.inputs:
        column = int(model_input.column.removeprefix("f"))
        inputs.append((samples.values[:, column] - model_input.center) / model_input.scale)
    return np.column_stack(inputs)


def reload_model(fit):
    """Return the model of `fit` after a serialization round trip."""
    return Fit.from_bytes(fit.to_bytes()).model


def get_selected_features(fit):
    return set(fit.model.feature_names)


@pytest.mark.parametrize("optimizer", ["gwo", "firefly", "pso", "epso", "ga", "de"])
def test_stored_network_reproduces_the_reported_fitness(optimizer):
    samples = load_iris_samples()
    fit = run_final_fit(samples, "training", preset="paper", optimizer=optimizer, **SMALL_BUDGET)
    description = describe_model(reload_model(fit))
    assert description.layers == [4, 9, 3]
    inputs = encode_inputs(description, samples)
    loss = compute_network_loss(description.layers, "sigmoid", "mse", description.weights, inputs, samples.labels)
    assert loss == pytest.approx(fit.report.search.fitness, abs=1e-5)
    assert fit.report.training.loss == fit.report.search.fitness


@pytest.mark.parametrize("kind", FEATURE_SEARCH_KINDS)
@pytest.mark.parametrize("k", [1, 4, "auto"])
@pytest.mark.parametrize("optimizer", ["gwo", "firefly", "pso", "epso", "ga", "de"])
def test_stored_knn_reproduces_the_reported_fitness(kind, k, optimizer):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(70, 6))
    samples = make_samples(values, values[:, 0] + rng.normal(size=70) > 0)
    fit = run_final_fit(
        samples, kind, preset="paper", validation="leave_one_out", k=k, optimizer=optimizer, budget={"evaluations": 90}
    )
    description = describe_model(reload_model(fit))
    inputs = encode_inputs(description, samples)
    error = compute_neighbour_fitness(inputs, samples, description.weights, "euclidean", description.voting.k)
    assert error == pytest.approx(fit.report.search.fitness)


def test_paper_preset_network_reaches_high_training_accuracy_on_iris():
    accuracies = [
        run_final_fit(load_iris_samples(), "training", preset="paper", seed=seed).report.training.accuracy
        for seed in range(5)
    ]
    assert np.median(accuracies) >= 0.98


@pytest.mark.parametrize("kind", FEATURE_SEARCH_KINDS)
def test_paper_preset_wrapper_outperforms_unscaled_1nn_on_wine(kind):
    results = [run_full_job(load_wine_samples(), kind, preset="paper", seed=seed).result for seed in range(5)]
    assert np.mean([result.baselines["all_features"].gain for result in results]) > 0.08
    assert {result.held_out.rows for result in results} == {59}


def test_knn_probabilities_match_scikit_learn():
    samples = load_wine_samples()
    model = run_final_fit(samples, "feature_scaling", k=5, distance="euclidean", **SMALL_BUDGET).model
    queries = make_samples(samples.values * np.random.default_rng(0).uniform(0.8, 1.2, (178, 13)), samples.labels)
    description = describe_model(model)
    reference = KNeighborsClassifier(5).fit(encode_inputs(description, samples) * description.weights, samples.labels)
    expected = reference.predict_proba(encode_inputs(description, queries) * description.weights)
    np.testing.assert_allclose(predict_probabilities(model, queries), expected)


@pytest.mark.parametrize("kind", SINGLE_MODEL_KINDS)
def test_fit_is_reproducible_for_a_seed_including_zero(kind):
    def describe_fit(seed):
        fit = run_final_fit(load_wine_samples(), kind, seed=seed, scaler="minmax", **get_fast_options(kind))
        return describe_model(fit.model)

    description = describe_fit(seed=0)
    assert describe_fit(seed=0) == description
    assert describe_fit(seed=1) != description


@pytest.mark.parametrize("preset", ["paper", "recommended"])
@pytest.mark.parametrize("kind", SINGLE_MODEL_KINDS)
def test_job_handles_constant_columns_duplicates_missing_values_and_tiny_classes(kind, preset):
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(size=20), np.full(20, 0.1), np.full(20, np.nan), rng.integers(3, size=20)])
    values[::5, [0, 3]] = np.nan
    labels = [0] * 20 + [1] * 17 + [2] * 2 + [3]
    samples = make_samples(np.tile(values, (2, 1)), labels, categories={3: ("a", "b", "c")})
    output = run_full_job(samples, kind, preset=preset, evaluation={"method": "auto"}, **get_fast_options(kind))
    np.testing.assert_allclose(output.predictions.outputs.sum(axis=1), 1)
    assert output.predictions.rows.tolist() == list(range(40))
    assert any("Too small to judge: 2, 3" in warning for warning in output.result.warnings)


@pytest.mark.parametrize("kind", SINGLE_MODEL_KINDS)
def test_three_rows_can_be_evaluated(kind):
    samples = make_samples([[0], [1], [2]], [0, 0, 1])
    assert run_full_job(samples, kind, **SMALL_BUDGET).result.held_out.rows == 3


@pytest.mark.parametrize("scaler", ["none", "standard", "minmax"])
def test_timestamps_keep_their_precision(scaler):
    seconds = np.arange(60.0)
    samples = make_samples((1.7e9 + seconds)[:, None], (seconds // 10 % 2).astype(int))
    model = run_final_fit(samples, "feature_scaling", preset="paper", scaler=scaler, **SMALL_BUDGET).model
    assert model.compute_outputs(samples.values + 0.25).argmax(axis=1).tolist() == samples.labels.tolist()


@pytest.mark.parametrize("kind", SINGLE_MODEL_KINDS)
def test_extreme_values_give_finite_probabilities(kind):
    values = np.random.default_rng(0).normal(size=(30, 3)) * [1e300, 1e-300, 1]
    model = run_final_fit(make_samples(values, values[:, 0] > 0), kind, **get_fast_options(kind)).model
    queries = np.full((2, len(model.features)), 1.7e308) * [[1], [-1]]
    np.testing.assert_allclose(model.compute_outputs(queries).sum(axis=1), 1)


@pytest.mark.parametrize("kind", SINGLE_MODEL_KINDS)
def test_categorical_column_is_one_feature_and_accepts_unknown_categories(kind):
    rng = np.random.default_rng(0)
    colour = rng.integers(4, size=120)
    samples = make_samples(np.column_stack([colour, rng.normal(size=120)]), colour % 2, categories={0: tuple("rgby")})
    model = run_final_fit(samples, kind, scaler="standard", **get_fast_options(kind)).model
    description = describe_model(model)
    assert [model_input.category for model_input in description.inputs[:4]] == list("rgby")
    if kind != "training":
        assert len(set(description.weights[:4])) == 1
    queries = np.array([[0, 0], [1, 0], [-1, 0], [np.nan, 0]])[:, : len(model.features)]
    probabilities = model.compute_outputs(queries)
    assert probabilities[:2].argmax(axis=1).tolist() == [0, 1]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_empty_subset_is_never_selected():
    fit = run_final_fit(load_wine_samples(), "feature_selection", model="knn", size_penalty=100)
    assert len(get_selected_features(fit)) == 1


@pytest.mark.parametrize("preset", ["paper", "recommended"])
def test_selection_finds_the_best_subset_under_size_and_keep_constraints(preset):
    values = np.random.default_rng(0).normal(size=(200, 12))
    samples = make_samples(values, values[:, 3] * values[:, 8] > 0)
    fit = run_final_fit(samples, "feature_selection", preset=preset, min_features=3, max_features=3, keep=["f0"])
    assert get_selected_features(fit) == {"f0", "f3", "f8"}
    assert [point.size for point in fit.report.front] == [3]


def test_exhaustive_search_finds_the_best_subset_of_each_size():
    samples = load_iris_samples()
    fit = run_final_fit(samples, "feature_selection", optimizer="exhaustive", k=3, size_penalty=0)
    assert (fit.report.search.evaluations, fit.report.search.stopped_by) == (15, "exhausted")
    assert [point.size for point in fit.report.front] == [1, 2, 3, 4]
    assert min(point.fitness for point in fit.report.front) == fit.report.search.fitness


def test_screening_finds_an_interaction_among_many_columns():
    values = np.random.default_rng(0).normal(size=(600, 150))
    fit = run_final_fit(make_samples(values, values[:, 7] * values[:, 131] > 0), "feature_selection")
    assert get_selected_features(fit) == {"f7", "f131"}
    assert fit.report.chosen.screened_features < 150


@pytest.mark.parametrize("options", [{}, {"k": "auto"}])
def test_model_trains_on_all_rows_when_the_search_uses_a_subsample(options):
    samples = load_wine_samples()
    fit = run_final_fit(samples, "feature_selection", model="knn", search_rows=60, **options, **SMALL_BUDGET)
    assert fit.report.chosen.search_rows == 60
    assert len(fit.model.decision_function.training_inputs) == 178
    predicted = predict_probabilities(fit.model, samples).argmax(axis=1)
    assert (predicted == samples.labels).mean() > 0.9


@pytest.mark.parametrize("kind", SINGLE_MODEL_KINDS)
def test_balanced_class_weights_raise_minority_class_recall(kind):
    rng = np.random.default_rng(0)
    labels = np.arange(400) % 10 == 0
    samples = make_samples(rng.normal(size=(400, 2)) + labels[:, None], labels.astype(int))
    unweighted = run_full_job(samples, kind, class_weight="none", **get_fast_options(kind)).result.held_out
    balanced = run_full_job(samples, kind, class_weight="balanced", **get_fast_options(kind)).result.held_out
    assert balanced.classes[1].recall > unweighted.classes[1].recall + 0.2


def test_refinement_lowers_the_fitness_and_reports_both_values():
    report = run_final_fit(load_wine_samples(), "training", weight_decay=1).report
    assert report.refinement.fitness_before == report.search.fitness > report.refinement.fitness_after
    assert report.training.accuracy == 1


def test_network_generalizes_with_more_columns_than_rows():
    rng = np.random.default_rng(0)
    labels = np.arange(90) % 2
    values = rng.normal(size=(90, 400))
    values[:, :60] += labels[:, None]
    samples = make_samples(values, labels)
    model = run_final_fit(samples.select_rows(np.arange(50)), "training", **get_fast_options("training")).model
    predicted = model.compute_outputs(samples.values[50:]).argmax(axis=1)
    assert (predicted == labels[50:]).mean() > 0.9


@pytest.mark.parametrize("kind", SINGLE_MODEL_KINDS)
def test_cancellation_keeps_the_best_model_so_far_and_discards_a_fold(kind):
    samples = load_iris_samples()
    settings = make_settings(samples, kind, budget={"seconds": 600})

    def should_cancel(progress):
        return progress.evaluations > 200

    fit = run_fit(samples, settings, 0, should_cancel)
    assert fit.report.search.stopped_by == "cancelled"
    assert isinstance(fit.model, Model)
    assert run_fit(samples, settings, 1, should_cancel) is None


def test_long_batch_can_be_cancelled_before_it_finishes():
    values = np.random.default_rng(0).random((30_000, 2))
    samples = make_samples(values, values[:, 0] > 0.5)
    settings = make_settings(samples, "feature_scaling", preset="paper")
    assert run_fit(samples, settings, 0, progress_callback=lambda _: True) is None


@pytest.mark.parametrize("distance", ["euclidean", "manhattan"])
@pytest.mark.parametrize("kind", FEATURE_SEARCH_KINDS)
def test_stored_soft_knn_matches_its_description(kind, distance):
    samples = load_wine_samples()
    model = reload_model(run_final_fit(samples, kind, distance=distance, **SMALL_BUDGET))
    description = describe_model(model)
    queries = make_samples(samples.values[::9] * 1.05, samples.labels[::9])
    inputs = encode_inputs(description, samples)
    class_weights = description.voting.class_weights
    expected = [
        compute_vote_fractions(query, inputs, samples.labels, class_weights, description.weights, distance, None)
        for query in encode_inputs(description, queries)
    ]
    np.testing.assert_allclose(predict_probabilities(model, queries), expected, atol=1e-5)


def test_soft_fitness_equals_the_stored_subset_loss_plus_penalties():
    samples = load_wine_samples()
    fit = run_final_fit(samples, "feature_selection", model="knn", size_penalty=0.1, **SMALL_BUDGET)
    inputs = encode_inputs(describe_model(reload_model(fit)), samples)
    served_weights = np.array(describe_model(fit.model).weights)
    fitnesses = [
        compute_neighbour_fitness(inputs, samples, weights, "manhattan", None)
        + L2_PENALTY_BY_KIND["feature_selection"] * (weights @ weights) / 178
        for weights in served_weights / DISTANCE_SCALE_GRID[:, None]
    ]
    size_penalty = 0.1 * len(served_weights) / 13
    assert np.abs(np.add(fitnesses, size_penalty) - fit.report.search.fitness).min() < 1e-6


def test_refinement_is_independent_of_the_core_count(monkeypatch):
    monkeypatch.setattr("swarmfit.learning.families.network.refinement.MIN_PARALLEL_MULTIPLY_ADDS", 0)
    settings = make_settings(load_iris_samples(), "training", **SMALL_BUDGET)
    serial_model = run_fit(load_iris_samples(), settings, 0).model
    parallel_model = run_fit(load_iris_samples(), settings, 0, get_idle_core_count=lambda: 2).model
    assert describe_model(serial_model) == describe_model(parallel_model)
