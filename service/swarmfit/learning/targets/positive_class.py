"""Inference of a binary target's positive class from what its labels mean."""

import re
from collections.abc import Sequence

from swarmfit.schema import Label

CODE_PAIRS = (("0", "1"), ("0.0", "1.0"), ("-1", "1"), ("-1", "+1"), ("n", "y"), ("f", "t"))
"""The negative and the positive label of each coding in which neither label means anything alone."""
POLARITY_BY_WORD = {
    **dict.fromkeys(["positive", "pos", "+", "yes", "true", "case", "ill", "sick", "fail", "failed", "abnormal"], 1),
    **dict.fromkeys(["negative", "neg", "-", "false"], -1),
}
"""The words that decide only if no other word distinguishes their label, unlike that in `triple negative`."""
REFERENCE_WORDS = {
    *("control", "controls", "ctrl", "healthy", "well", "normal", "benign", "absent", "none", "placebo"),
    *("unaffected", "uninfected", "unexposed", "untreated", "alive", "survived", "survivor", "stable"),
    *("pass", "passed", "ok", "good", "conforming"),
}
"""The words that mark the negative class anywhere in a label, unless a negation precedes them."""
NEGATIONS = {"no", "non", "not", "never", "without"}

WORD_BOUNDARY_PATTERN = re.compile(r"(?<=[a-z])(?=[A-Z])|(?i:(?<=\bnon)(?=[a-z]{3}))")
"""The unmarked word boundaries in `NoDisease` and `nonresponder`."""
WORD_PATTERN = re.compile(r"[^\W_]+|[+-](?=(?:ve)?$)")


def infer_positive_class(classes: Sequence[Label]) -> Label | None:
    """Return the one of two `classes` that the labels mark as positive, or None if they do not say."""
    first, second = classes
    codes = (str(first).casefold(), str(second).casefold())
    if codes in CODE_PAIRS:
        return second
    if codes[::-1] in CODE_PAIRS:
        return first
    first_words, second_words = _split_words(first), _split_words(second)
    difference = _get_polarity(first_words, second_words) - _get_polarity(second_words, first_words)
    if difference == 0:
        return None
    return first if difference > 0 else second


def get_default_positive_class(classes: Sequence[Label]) -> Label:
    """Return the inferred positive class, or else the second of two `classes`. Row counts never affect it."""
    inferred_class = infer_positive_class(classes)
    return classes[1] if inferred_class is None else inferred_class


def _split_words(label: Label) -> list[str]:
    text = WORD_BOUNDARY_PATTERN.sub(" ", str(label)).casefold().replace("\N{MINUS SIGN}", "-")
    return [word for word in WORD_PATTERN.findall(text) if word != "ve"]  # `+ve` abbreviates `positive`


def _get_polarity(words: list[str], other_words: list[str]) -> int:
    """Return 1 if the label with `words` is positive, -1 if it is negative, and 0 if it does not say."""
    distinct_words = set(words) - set(other_words)
    if len(distinct_words) == 1 and (polarity := POLARITY_BY_WORD.get(distinct_words.pop())):
        return polarity
    for index, word in enumerate(words):
        if word in REFERENCE_WORDS:
            return 1 if index and words[index - 1] in NEGATIONS else -1
    is_negated = not NEGATIONS.isdisjoint(words) or words[-1:] == ["free"]
    return -1 if is_negated else 0
