"""Reproduction of both papers' tables over HTTP, plus the comparisons that they omit. See docs/reproduction.md.

python -m benchmarks.reproduce DATA_DIRECTORY

The directory holds a NAME.csv for each of `DATASET_NAMES`, with the label in a column named `class`.
"""

import sys
from collections import defaultdict
from pathlib import Path

import pandas as pd

from benchmarks.helpers import print_table_header, print_table_row, start_warm_server
from benchmarks.studies import run_study
from swarmfit.optimizers.registry import OPTIMIZERS
from tests.servers import get_success_json

DATASET_NAMES = ["iris", "phoneme", "diabetes", "heart", "wine", "radar"]
WIDEST_DATASET_NAMES = ["heart", "wine", "radar"]
STOCHASTIC_OPTIMIZERS = [name for name in OPTIMIZERS if name != "exhaustive"]
KNN_JOB_KINDS = ["feature_selection", "feature_scaling"]


class StudyReport:
    """The result of a study, indexed by dataset name and optimizer name."""

    def __init__(self, result, dataset_ids):
        self.result = result
        self.dataset_names = {dataset_id: name for name, dataset_id in dataset_ids.items()}
        self.rows = {(self.dataset_names[row["dataset_id"]], row["optimizer"]): row for row in result["summary"]}

    def format_accuracy(self, dataset_name, optimizer, field="held_out_accuracy"):
        """Return the mean of `field`, which names a summary field or a baseline, as a percentage."""
        row = self.rows[dataset_name, optimizer]
        statistics = row[field] if field in row else row["baselines"][field]
        return f"{100 * statistics['mean']:.1f}"

    def format_feature_count(self, dataset_name, optimizer):
        return f"{self.rows[dataset_name, optimizer]['held_out_features']['mean']:.1f}"

    def print_significance_tests(self):
        """Print, for each measure, the significant pairwise differences and Friedman's test."""
        for ranking in self.result["rankings"]:
            measure = ranking["measure"]
            tests = [test for test in self.result["comparisons"] if test["measure"] == measure]
            significant_tests = [test for test in tests if test["better"]]
            print(f"\n{measure}: {len(significant_tests)} of {len(tests)} pairs differ significantly")

            losers_by_winner = defaultdict(list)
            for test in significant_tests:
                dataset_name = self.dataset_names[test["dataset_id"]]
                winner = test["better"]
                loser = test["b"] if winner == test["a"] else test["a"]
                losers_by_winner[dataset_name, winner].append(loser)
            for (dataset_name, winner), losers in losers_by_winner.items():
                print(f"- {dataset_name}: {winner} beats {', '.join(losers)}")

            if ranking["p_value"] is not None:
                ranks = ", ".join(f"{name} {rank:.2f}" for name, rank in ranking["mean_ranks"].items())
                print(f"- mean ranks: {ranks}; Friedman's p = {ranking['p_value']:.2g}")


def compare_optimizers(api, dataset_ids, optimizers, **options):
    """Run a study with the default 20 repeats, and return its report. `dataset_ids` maps dataset names to ids."""
    study = run_study(api, dataset_ids=list(dataset_ids.values()), optimizers=optimizers, seed=0, **options)
    return StudyReport(study["result"], dataset_ids)


def report_network_training(api, iris_id, title, optimizers, **options):
    """Print the training error and accuracy of Bhandare and Kaur's network for each of `optimizers`."""
    report = compare_optimizers(api, {"iris": iris_id}, optimizers, kind="training", preset="paper", **options)
    print_table_header(title, "evaluations", "mean MSE", "median MSE", "best MSE", "mean accuracy", "median accuracy")
    for row in sorted(report.rows.values(), key=lambda row: row["fitness"]["mean"]):
        errors = [f"{row['fitness'][statistic]:.4f}" for statistic in ("mean", "median", "min")]
        accuracies = [f"{100 * row['training_accuracy'][statistic]:.2f}" for statistic in ("mean", "median")]
        print_table_row(row["optimizer"], f"{row['evaluations']['mean']:,.0f}", *errors, *accuracies)
    report.print_significance_tests()


def report_network_cross_validation(api, iris_id):
    print_table_header("preset", "optimizer", "training accuracy", "held-out accuracy")
    for preset, optimizers in {"paper": ["pso", "firefly", "gwo"], "recommended": ["gwo"]}.items():
        options = {"kind": "training", "preset": preset, "refine": preset == "recommended", "evaluation": {"folds": 5}}
        report = compare_optimizers(api, {"iris": iris_id}, optimizers, **options)
        for optimizer in optimizers:
            training_accuracy = report.format_accuracy("iris", optimizer, "training_accuracy")
            held_out_accuracy = report.format_accuracy("iris", optimizer)
            print_table_row(preset, optimizer, training_accuracy, held_out_accuracy)


def report_elragal_table(api, dataset_ids, kind):
    """Print Elragal's table 1 for one job `kind`: held-out accuracy, with the mean feature count in parentheses."""
    optimizers = ["epso", "ga", "de"]
    report = compare_optimizers(api, dataset_ids, optimizers, kind=kind, preset="paper", evaluation={"baselines": True})
    print_table_header(f"Table 1, {kind}", "all features", *optimizers)
    for name in dataset_ids:
        cells = [
            f"{report.format_accuracy(name, optimizer)} ({report.format_feature_count(name, optimizer)})"
            for optimizer in optimizers
        ]
        print_table_row(name, report.format_accuracy(name, "epso", "all_features"), *cells)
    report.print_significance_tests()


def report_knn_accuracy(api, dataset_ids, title, optimizers, **options):
    report = compare_optimizers(api, dataset_ids, optimizers, **options)
    print_table_header(title, *dataset_ids)
    for optimizer in optimizers:
        print_table_row(optimizer, *(report.format_accuracy(name, optimizer) for name in dataset_ids))
    report.print_significance_tests()


def report_recommended_preset(api, dataset_ids, kind):
    """Print the k-NN accuracy under the recommended preset, with the default optimizer for the job `kind`."""
    default_job = get_success_json(api.post("/jobs", json={"dataset_id": dataset_ids["iris"], "kind": kind}))
    optimizer = default_job["settings"]["optimizer"]["name"]
    report = compare_optimizers(api, dataset_ids, [optimizer], kind=kind, seeding=True, evaluation={"baselines": True})
    print_table_header(f"recommended {kind}", "all features", optimizer, "inputs")
    for name in dataset_ids:
        print_table_row(
            name,
            report.format_accuracy(name, optimizer, "all_features"),
            report.format_accuracy(name, optimizer),
            report.format_feature_count(name, optimizer),
        )


def main(data_directory):
    with start_warm_server(2) as server:
        api = server.api
        dataset_ids = {name: api.upload_dataset(pd.read_csv(data_directory / f"{name}.csv")) for name in DATASET_NAMES}
        widest_ids = {name: dataset_ids[name] for name in WIDEST_DATASET_NAMES}
        iris_id = dataset_ids["iris"]

        report_network_training(api, iris_id, "Table 3", ["pso", "firefly", "gwo"])
        report_network_training(api, iris_id, "Equal budgets", STOCHASTIC_OPTIMIZERS, budget={"evaluations": 15_000})
        report_network_cross_validation(api, iris_id)
        for kind in KNN_JOB_KINDS:
            report_elragal_table(api, dataset_ids, kind)
        for kind in KNN_JOB_KINDS:
            options = {"kind": kind, "preset": "paper", "budget": {"evaluations": 4000}}
            report_knn_accuracy(api, widest_ids, f"Equal budgets, {kind}", STOCHASTIC_OPTIMIZERS, **options)
        for kind in KNN_JOB_KINDS:
            report_recommended_preset(api, dataset_ids, kind)
        options = {"kind": "feature_selection", "seeding": True}
        report_knn_accuracy(api, widest_ids, "recommended selection", STOCHASTIC_OPTIMIZERS, **options)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
