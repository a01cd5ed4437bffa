"""Studies: every optimizer on every dataset, repeated on paired seeds, with statistical tests between the optimizers.

A run is exactly the job with its entry's settings and its repeat's seed. `planning` makes those settings comparable,
`fit_schedule` numbers the jobs' fits, `runs` collects their scores, and `aggregation` compares them. `runner` performs
all four steps, and `exports` and `paper_table` format the result.
"""
