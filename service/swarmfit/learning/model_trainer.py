"""The one training path, for the served model and for every fold: preprocessing, the family's fit, the threshold."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from swarmfit.compiled import IndexArray
from swarmfit.errors import InvalidInput
from swarmfit.learning.data.samples import Samples
from swarmfit.learning.data.splits import MAX_SCORED_ROWS
from swarmfit.learning.families.base import TrainingResult
from swarmfit.learning.families.registry import FAMILIES, JobSettings
from swarmfit.learning.fit_context import FitContext
from swarmfit.learning.model import Model
from swarmfit.learning.preprocessing.pipeline import Pipeline
from swarmfit.learning.targets.base import LabelledPredictions, Labels, Target
from swarmfit.optimizers.loop import Cancelled

INNER_FOLD_COUNT = 4
MIN_THRESHOLD_ROWS_PER_CLASS = 200
"""Once each class has this many out-of-fold predictions, further inner folds would barely move a threshold."""
TOO_FEW_SUBJECTS_ERROR = "There are too few subjects for inner folds. Give the threshold as a probability."


class ModelTrainer:
    """Trains one model on `samples`. Nothing that it fits sees any other row."""

    def __init__(self, samples: Samples, settings: JobSettings, rng: np.random.Generator, context: FitContext) -> None:
        self.raw_samples = samples
        self.settings = settings
        self.rng = rng
        self.context = context
        self.family = FAMILIES[settings.model]
        target = samples.target.fit(samples.labels).with_positive_class(settings.positive_class)
        self.samples = replace(samples, target=target)
        """The samples that the family trains on: preprocessed, and with a fitted target."""
        self.pipeline = None
        if settings.transform:
            self.pipeline, self.samples = Pipeline.fit_transform(settings.transform, self.samples)

    def train(self) -> TrainingResult:
        result = self.family.train(self.samples, self.settings, self.rng, self.context)
        target = self._fit_decision_rule(result)
        members = {member: self.finalize_model(model, target) for member, model in result.members.items()}
        chosen = result.chosen
        if self.settings.threshold is not None:
            chosen = chosen.model_copy(update={"threshold": target.threshold})
        return replace(result, model=self.finalize_model(result.model, target), members=members, chosen=chosen)

    def finalize_model(self, model: Model, target: Target) -> Model:
        """Return `model`, which was trained on `self.samples`, as a model of raw rows that decides by `target`."""
        model = replace(model, target=target)
        return model.with_pipeline(self.pipeline) if self.pipeline else model

    def predict_out_of_fold(
        self, result: TrainingResult, has_enough_rows: Callable[[Labels], bool]
    ) -> tuple[IndexArray, LabelledPredictions]:
        """Return some training rows' indices, and their predictions by models that were not trained on them.

        The family's own leave-one-out outputs serve if there are so many subjects that its tuning, which saw every
        row, adds little optimistic bias. Otherwise inner folds are fitted until `has_enough_rows` accepts their labels.
        """
        labels = self.raw_samples.labels
        if result.leave_one_out and self.raw_samples.has_enough_subjects_per_input:
            rows, outputs = result.leave_one_out
            if len(rows) == len(labels) or has_enough_rows(labels[rows]):
                return rows, LabelledPredictions(labels[rows], outputs, result.model.target.decode_outputs(outputs))
        return self._predict_inner_folds(has_enough_rows)

    def _predict_inner_folds(self, has_enough_rows: Callable[[Labels], bool]) -> tuple[IndexArray, LabelledPredictions]:
        samples = self.raw_samples
        settings = self.settings.model_copy(update={"threshold": None})
        splits = samples.design.split(INNER_FOLD_COUNT, self.rng)
        if not splits:
            raise InvalidInput(TOO_FEW_SUBJECTS_ERROR)
        rows = np.empty(0, np.intp)
        fold_outputs = []
        fold_predictions = []
        for train_rows, all_test_rows in splits:
            test_rows = samples.design.subsample(MAX_SCORED_ROWS, self.rng, all_test_rows)
            train_samples = samples.select_rows(train_rows)
            if train_samples.design.subject_count < 2:
                raise InvalidInput(TOO_FEW_SUBJECTS_ERROR)
            trainer = ModelTrainer(train_samples, settings, self.rng, self.context.with_hidden_progress())
            model = trainer.train().model
            self.context.raise_if_cancelled()
            outputs = model.compute_sample_outputs(samples.select_rows(test_rows), self.context)
            rows = np.concatenate([rows, test_rows])
            fold_outputs.append(outputs)
            fold_predictions.append(model.target.decode_outputs(outputs))
            if has_enough_rows(samples.labels[rows]):
                break
        return rows, LabelledPredictions(
            samples.labels[rows], np.concatenate(fold_outputs), np.concatenate(fold_predictions)
        )

    def _fit_decision_rule(self, result: TrainingResult) -> Target:
        """Return the target with the class weights and the threshold that the settings ask for."""
        target = self.samples.target
        labels = self.samples.labels
        if self.settings.is_balanced:
            target = target.with_balanced_classes(labels, self.family.uses_class_weights)
        elif isinstance(self.settings.class_weight, dict):
            target = target.with_decision_weights(self.settings.class_weight)
        if self.settings.threshold is None:
            return target
        try:
            return target.fit_threshold(
                self.settings.threshold, labels, lambda: self.predict_out_of_fold(result, _has_enough_of_each_class)[1]
            )
        except Cancelled:  # the model is still worth keeping, and is marked as cut short
            return target.fit_threshold("balanced", labels)


def _has_enough_of_each_class(labels: Labels) -> bool:
    return int(np.bincount(labels, minlength=2).min()) >= MIN_THRESHOLD_ROWS_PER_CLASS
