"""The job kinds and their display text."""

from typing import Literal

JobKind = Literal["auto", "training", "feature_selection", "feature_scaling"]

JOB_KINDS: dict[JobKind, dict[str, str]] = {
    "auto": {
        "title": "Best model",
        "button_title": "The most accurate model",
        "purpose": "Blend several models, to predict new rows.",
    },
    "feature_selection": {
        "title": "Feature selection",
        "button_title": "A small panel of features",
        "purpose": "Find the few columns that matter.",
    },
    "feature_scaling": {"title": "Feature scaling", "purpose": "Find how much each column should count."},
    "training": {"title": "Network training", "purpose": "Train a neural network on the columns."},
}
"""Each kind's `title` and `purpose`. A kind that the dataset page can start directly has a `button_title`."""
