"""End-to-end operations that the server and the estimators share. Nothing here knows of HTTP or SQL.

- `datasets.load_dataset` reads a table and assigns the columns' roles.
- `jobs.run_job` trains a model and estimates its held-out scores.
- `studies.runner.run_study` compares optimizers.
- `cohort_scoring.evaluate_model` scores a trained model on a labelled file.

A job or a study has three stages: planning turns its options into numbered `FitSpec`s, an `Executor` computes them, and
aggregation turns their outputs into a result. The server runs the same stages, with its queue as the loop over fits.
"""
