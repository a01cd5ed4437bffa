"""Unoptimized float64 reference implementations, against which the kernels are tested."""

from itertools import pairwise

import numpy as np
from scipy.special import expit, log_softmax

from swarmfit.learning.targets import classification

ACTIVATIONS = {"sigmoid": expit, "tanh": np.tanh, "relu": lambda preactivations: np.maximum(preactivations, 0)}


def compute_network_logits(layers, activation, weights, rows):
    """Return the logits as `[row, output]`, and the sum of the squared connection weights."""
    remaining_weights = list(np.asarray(weights, float))

    def pop_weights(*shape):
        values = [remaining_weights.pop(0) for _ in range(np.prod(shape))]
        return np.reshape(values, shape)

    matrices = [pop_weights(source_count, target_count) for source_count, target_count in pairwise(layers)]
    thresholds = [pop_weights(neuron_count) for neuron_count in layers[1:]]
    activations = rows
    for matrix, layer_thresholds in zip(matrices[:-1], thresholds[:-1], strict=True):
        activations = ACTIVATIONS[activation](activations @ matrix - layer_thresholds)
    logits = activations @ matrices[-1] - thresholds[-1]
    squared_norm = sum((matrix**2).sum() for matrix in matrices)
    return logits, squared_norm


def compute_network_loss(layers, activation, loss, weights, rows, labels, row_weights=1, decay=0):
    """Return a classifier's weighted loss plus its weight decay, divided by the row count."""
    logits, squared_norm = compute_network_logits(layers, activation, weights, rows)
    targets = np.eye(layers[-1])[labels]
    output_losses = (expit(logits) - targets) ** 2 if loss == "mse" else -targets * log_softmax(logits, axis=1)
    total_loss = (output_losses.sum(axis=1) * row_weights).sum()
    return (total_loss + decay / 2 * squared_norm) / len(rows)


def compute_vote_fractions(query, rows, labels, class_weights, weights, distance, k):
    """Return each class's fraction of the vote on `query`. The vote is soft if `k` is None."""
    if not len(rows):
        return np.full(len(class_weights), 1 / len(class_weights))
    differences = np.abs(np.asarray(rows, float) - query) * np.asarray(weights, float)
    terms = differences**2 if distance == "euclidean" else differences
    distances = terms.sum(axis=1)
    if k is None:
        vote_weights = np.exp(distances.min() - distances)
    else:
        k = min(k, len(rows))
        kth_distance = np.sort(distances)[k - 1]
        is_nearer = distances < kth_distance
        is_tied = distances == kth_distance
        # Tied rows split the remaining votes. Integer weights keep equal class totals exactly equal.
        vote_weights = np.zeros(len(rows), int)
        vote_weights[is_nearer] = is_tied.sum()
        vote_weights[is_tied] = k - is_nearer.sum()
    votes = np.bincount(labels, vote_weights, len(class_weights)) * class_weights
    return votes / votes.sum()


def compute_neighbour_fitness(rows, samples, weights, distance, k, balanced=False, voter_count=None):
    """Return the k-NN error rate or, if `k` is None, the mean squared error of the true class's soft vote fraction.

    Validation is leave-subject-out. With a `voter_count`, that many leading rows vote and only the others are scored.
    """
    class_weights = classification.compute_class_weights(samples.labels, samples.target.output_count, balanced)
    is_voter = np.arange(len(rows)) < (voter_count or len(rows))
    scored_indices = range(voter_count or 0, len(rows))
    losses = []
    for row in scored_indices:
        can_vote = is_voter & (samples.design.subjects != samples.design.subjects[row])
        fractions = compute_vote_fractions(
            rows[row], rows[can_vote], samples.labels[can_vote], class_weights, weights, distance, k
        )
        label = samples.labels[row]
        if k is None:
            losses.append((1 - fractions[label]) ** 2)
        else:
            losses.append(fractions.argmax() != label)
    return np.average(losses, weights=class_weights[samples.labels[scored_indices]])


def compute_reference_relieff_scores(rows, samples, k=10):
    """Return each column's ReliefF score, summed over the rows. Rows of one subject are never neighbours."""
    scores = np.zeros(rows.shape[1])
    labels = samples.labels
    class_sizes = np.bincount(labels, minlength=samples.target.output_count)
    for row, label, subject in zip(rows.astype(float), labels, samples.design.subjects, strict=True):
        is_other_subject = samples.design.subjects != subject
        differences_by_class = {}
        for neighbour_label in set(labels[is_other_subject]):
            differences = np.abs(rows[(labels == neighbour_label) & is_other_subject] - row)
            nearest_differences = sorted(differences, key=sum)[:k]
            differences_by_class[neighbour_label] = np.mean(nearest_differences, axis=0)
        if label in differences_by_class and len(differences_by_class) > 1:
            hit_differences = differences_by_class.pop(label)
            miss_weights = class_sizes[list(differences_by_class)]
            miss_differences = np.average(list(differences_by_class.values()), axis=0, weights=miss_weights)
            scores += miss_differences - hit_differences
    return scores
