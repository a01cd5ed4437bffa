"""k-nearest neighbours (k-NN), with features that a swarm selects or weights.

A distance is a sum over the inputs of a coefficient times a term. For the Manhattan distance the term is `|a - b|` and
the coefficient is the weight. For the Euclidean distance both are squared; neither ranking nor voting needs the root.

`voting` predicts any rows under one coefficient vector, and is what a served model runs. A search scores a whole
population of coefficient vectors (candidates) at once. A distance is linear in the coefficients, so these modules
compute the terms of a pair of rows once and multiply them by the coefficients of many candidates:

- `pairwise_votes` computes the soft vote, visiting every pair once.
- `pruning` finds each row's nearest distances, and skips most pairs by the 8-bit lower bounds of `quantized_bounds`.
- `bounding_box_tree` finds the same distances by branch and bound, for many rows and few columns.

`rank_decisions` derives the k-NN errors from those nearest distances. The few rows that these fast paths cannot decide
fall back to `voting`. All paths add the same terms in the same order, so they agree on ties, and none of them stores
the full distance matrix.
"""
