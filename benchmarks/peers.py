"""Search time of swarmfit and of peer libraries for equal evaluation budgets, on one core.

pip install evosax faiss-cpu niapy
taskset --cpu-list 0 python -m benchmarks.peers

swarmfit's time is that of a whole job, from POST to response. The peers' times exclude compilation, and the k-NN peers
only evaluate candidates, without running an optimizer.
"""

from functools import partial

import evosax.algorithms
import faiss
import jax
import niapy.algorithms.basic
import niapy.problems
import niapy.task
import numpy as np
from scipy.special import expit
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

from benchmarks.helpers import (
    format_shape,
    generate_table,
    measure_min_seconds,
    print_table_header,
    print_table_row,
    start_warm_server,
)
from tests.servers import load_sklearn_table

POPULATION_SIZE = 64
WEIGHT_BOUND = 20
PAPER_NEURON_COUNT = 9
PAPER_GWO_POPULATION_SIZE = 150
PAPER_GWO_EVALUATIONS = 15_000
NETWORK_CASES = [(300, 8, 10, 64_000), (8000, 6, 20, 6400), (3000, 100, 24, 3200)]
"""The counts of rows, columns, hidden neurons and evaluations."""
KNN_CASES = [(250, 10, 32_000), (1200, 25, 3200), (30_000, 4, 320), (3000, 100, 320), (90, 4000, 3200)]
"""The counts of rows, columns and evaluations."""
MAX_DENSE_ROWS = 10_000  # limits the memory of the pairwise similarity matrix


def to_arrays(table):
    """Return the standardized float32 inputs and the class indices of `table`."""
    inputs = scale(table.drop(columns="class")).astype(np.float32)
    labels, _ = table["class"].factorize()
    return inputs, labels


def create_mse_objective(table, neuron_count, sigmoid):
    """Return the paper's fitness function and the network's weight count. `sigmoid` may be SciPy's or JAX's."""
    inputs, labels = to_arrays(table)
    column_count = inputs.shape[1]
    targets = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    hidden_weight_count = (column_count + 1) * neuron_count
    output_weight_count = (neuron_count + 1) * targets.shape[1]

    def objective(weights):
        # Row 0 of each layer holds its thresholds.
        hidden_layer = weights[:hidden_weight_count].reshape(column_count + 1, neuron_count)
        output_layer = weights[hidden_weight_count:].reshape(neuron_count + 1, -1)
        activations = sigmoid(inputs @ hidden_layer[1:] - hidden_layer[0])
        outputs = sigmoid(activations @ output_layer[1:] - output_layer[0])
        return ((outputs - targets) ** 2).sum(axis=1).mean()

    return objective, hidden_weight_count + output_weight_count


def time_niapy_gwo(table):
    objective, weight_count = create_mse_objective(table, PAPER_NEURON_COUNT, expit)

    class NetworkProblem(niapy.problems.Problem):
        _evaluate = staticmethod(objective)

    problem = NetworkProblem(weight_count, -WEIGHT_BOUND, WEIGHT_BOUND)
    gwo = niapy.algorithms.basic.GreyWolfOptimizer(population_size=PAPER_GWO_POPULATION_SIZE)
    return measure_min_seconds(lambda: gwo.run(niapy.task.Task(problem, max_evals=PAPER_GWO_EVALUATIONS)))


def time_evosax_pso(table, neuron_count, evaluation_count):
    objective, weight_count = create_mse_objective(table, neuron_count, jax.nn.sigmoid)
    score_population = jax.vmap(objective)
    pso = evosax.algorithms.PSO(POPULATION_SIZE, jax.numpy.zeros(weight_count))
    generation_count = evaluation_count // POPULATION_SIZE

    @jax.jit
    def run_search(key):
        def run_generation(generation_index, state):
            generation_key = jax.random.fold_in(key, generation_index)
            population, state = pso.ask(generation_key, state, pso.default_params)
            state, _ = pso.tell(generation_key, population, score_population(population), state, pso.default_params)
            return state

        population = WEIGHT_BOUND * jax.random.uniform(key, (POPULATION_SIZE, weight_count), minval=-1)
        initial_state = pso.init(key, population, score_population(population), pso.default_params)
        return jax.lax.fori_loop(1, generation_count, run_generation, initial_state).best_fitness

    # float() blocks until JAX's asynchronous computation has finished.
    return measure_min_seconds(lambda: float(run_search(jax.random.key(0))), repeats=2)


def find_neighbours_with_numpy(rows, k):
    """Return the indices of each row's `k` nearest other rows, using one matrix product."""
    similarities = rows @ rows.T - np.einsum("ij,ij->i", rows, rows) / 2
    np.fill_diagonal(similarities, -np.inf)
    if k == 1:
        return similarities.argmax(axis=1)
    return similarities.argpartition(-k)[:, -k:]


def time_knn_peers(table, k):
    """Return, by peer name, the seconds of the neighbour search for one candidate's feature weights."""
    inputs, _ = to_arrays(table)
    candidates = np.random.default_rng(0).random((3, inputs.shape[1]), np.float32)
    search_functions = {
        "scikit-learn": lambda rows: NearestNeighbors(n_neighbors=k).fit(rows).kneighbors(),
        "FAISS": lambda rows: faiss.knn(rows, rows, k + 1),
    }
    if len(inputs) <= MAX_DENSE_ROWS:
        search_functions["NumPy"] = partial(find_neighbours_with_numpy, k=k)

    def evaluate_candidates(find_neighbours):
        return [find_neighbours(inputs * feature_weights) for feature_weights in candidates]

    return {
        name: measure_min_seconds(partial(evaluate_candidates, find_neighbours), repeats=2) / len(candidates)
        for name, find_neighbours in search_functions.items()
    }


def compare_with_peer(api, label, table, peer_name, peer_seconds, evaluation_count, **job_options):
    """Time a job of `evaluation_count` evaluations on `table`, and print it next to the peer's time."""
    run_job = partial(
        api.run_job,
        **job_options,
        dataset_id=api.upload_dataset(table),
        preset="paper",
        budget={"evaluations": evaluation_count},
        seed=0,
        evaluation={"method": "none"},
    )
    seconds = measure_min_seconds(run_job, repeats=2)
    print_table_row(
        label,
        format_shape(table),
        f"{evaluation_count:,}",
        f"{seconds:.3f}",
        f"{peer_name} {peer_seconds:.2f}",
        f"{peer_seconds / seconds:.1f}",
    )


def benchmark_paper_gwo(api):
    iris = load_sklearn_table("iris")
    peer_seconds = time_niapy_gwo(iris)
    compare_with_peer(api, "the paper's GWO run", iris, "NiaPy", peer_seconds, PAPER_GWO_EVALUATIONS, kind="training")


def benchmark_networks(api):
    for row_count, column_count, neuron_count, evaluation_count in NETWORK_CASES:
        table = generate_table(row_count, column_count)
        peer_seconds = time_evosax_pso(table, neuron_count, evaluation_count)
        job_options = {
            "kind": "training",
            "hidden": [neuron_count],
            "optimizer": {"name": "pso", "population": POPULATION_SIZE},
        }
        label = f"PSO, {neuron_count} neurons"
        compare_with_peer(api, label, table, "evosax", peer_seconds, evaluation_count, **job_options)


def benchmark_knn(api, k):
    job_options = {
        "kind": "feature_scaling",
        "k": k,
        "optimizer": {"name": "de", "population": POPULATION_SIZE},
        "validation": "leave_one_out",
        "scaler": "standard",
    }
    label = f"DE, leave-one-out {k}-NN"
    for row_count, column_count, evaluation_count in KNN_CASES:
        table = generate_table(row_count, column_count)
        seconds_per_evaluation = time_knn_peers(table, k)
        fastest_peer = min(seconds_per_evaluation, key=seconds_per_evaluation.get)
        peer_seconds = seconds_per_evaluation[fastest_peer] * evaluation_count
        compare_with_peer(api, label, table, fastest_peer, peer_seconds, evaluation_count, **job_options)


def main():
    with start_warm_server(1) as server:
        print_table_header("search", "rows × columns", "evaluations", "swarmfit, s", "fastest peer, s", "ratio")
        benchmark_paper_gwo(server.api)
        benchmark_networks(server.api)
        benchmark_knn(server.api, k=1)
        benchmark_knn(server.api, k=5)


if __name__ == "__main__":
    main()
