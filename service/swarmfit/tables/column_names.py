"""Normalization, deduplication and matching of column names, and the roles that a name suggests."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence

from swarmfit.tables.cell_parsing import clean_text

TARGET_NAME_PATTERN = re.compile(r"(?i:#?(class|label|target)|#class:.+)|c[CD]?#.+")
ANNOTATION_NAME_PATTERN = re.compile(r"[mi][CDST]?#.+")
"""The prefix of a meta (`m`) or ignored (`i`) column in Orange's format: role, optional type, then `#`."""

_SUBJECT = "subject|subj|patient|participant|person|individual|donor|animal|mouse|sample|specimen|case|record"
_NUMBER = "no|nr|num|number|code|code number|#"
SUBJECT_NAME_PATTERN = re.compile(rf"({_SUBJECT}) ?(id|name|{_NUMBER})?|.+ ({_SUBJECT}) ?(id|identifier)|id")
"""The name of a column that identifies subjects, provided that its values repeat."""
ROW_INDEX_NAME_PATTERN = re.compile(
    r"unnamed 0( \d+)?|index( level \d+)?|idx|row ?(names?|num|number|id)?|(s|sl|sr|serial) no|nr|#"
)
ID_NAME_PATTERN = re.compile(
    rf"{SUBJECT_NAME_PATTERN.pattern}|{ROW_INDEX_NAME_PATTERN.pattern}"
    r"|id \D+|(.+ )?(id|identifier|uuid|guid|name|barcode|accession|mrn)"
)


def make_placeholder_name(column_index: int) -> str:
    return f"column_{column_index + 1}"


def _clean_names(header: Sequence[str]) -> list[str]:
    """Collapse the whitespace in each name of `header`, and replace blank names with placeholders."""
    return [" ".join(clean_text(cell).split()) or make_placeholder_name(index) for index, cell in enumerate(header)]


def deduplicate_names(header: Sequence[str]) -> list[str]:
    """Return unique column names: a blank name becomes `column_N`, and a duplicate gets the suffix `_2`, `_3`, etc."""
    names = _clean_names(header)
    original_names = set(names)
    if len(original_names) == len(names):
        return names
    suffixes = Counter[str]()
    for index, name in enumerate(names):
        suffixes[name] += 1
        if suffixes[name] > 1:
            while f"{name}_{suffixes[name]}" in original_names:
                suffixes[name] += 1
            names[index] = f"{name}_{suffixes[name]}"
    return names


def group_duplicate_names(header: Sequence[str]) -> list[list[str]]:
    """Return, for each name that `header` repeats, the deduplicated names of its columns."""
    names = _clean_names(header)
    if len(set(names)) == len(names):
        return []
    groups = defaultdict(list)
    for name, unique_name in zip(names, deduplicate_names(header), strict=True):
        groups[name].append(unique_name)
    return [group for group in groups.values() if len(group) > 1]


def to_lowercase_words(name: str) -> str:
    """Split `name` into lowercase words: `PatientID`, `patient_id` and `Patient ID.` all become `patient id`."""
    spaced_name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", spaced_name.lower()))


def is_id_name(name: str) -> bool:
    return ID_NAME_PATTERN.fullmatch(to_lowercase_words(name)) is not None


def is_target_name(name: str) -> bool:
    return TARGET_NAME_PATTERN.fullmatch(name) is not None


def mask_digits(name: str) -> str:
    """Replace each run of digits with `0`, so that names that differ only in their numbers compare equal."""
    return re.sub(r"\d+", "0", name)


def normalize_name(name: str) -> str:
    """Return a comparison key for `name` that ignores letter case, enclosing `'` and spaces versus underscores."""
    return "_".join(clean_text(name).strip("'").casefold().split())


def locate_columns(
    requested_names: Iterable[str], names: Sequence[str], excluded_names: Container[str] = ()
) -> dict[str, int]:
    """Return the index in `names` of each requested name that is present.

    A name without an exact match is compared by `normalize_name`. Such a match counts only if it is one-to-one and
    the column is not in `excluded_names`.
    """
    index_by_name = {name: index for index, name in enumerate(names)}
    requested_names = list(requested_names)
    matches = {name: index_by_name[name] for name in requested_names if name in index_by_name}
    unmatched_names = [name for name in requested_names if name not in matches]
    if not unmatched_names:
        return matches

    candidates_by_key = defaultdict(list)
    for name, index in index_by_name.items():
        if name not in matches and name not in excluded_names:
            candidates_by_key[normalize_name(name)].append(index)
    request_counts = Counter(map(normalize_name, set(unmatched_names)))
    for name in unmatched_names:
        key = normalize_name(name)
        candidates = candidates_by_key[key]
        if len(candidates) == 1 and request_counts[key] == 1:
            matches[name] = candidates[0]
    return matches
