"""Upgrades of the documents that version 0.1.0 stored (format 1) to the current formats."""

from typing import Any


def upgrade_model_header_v1(header: dict[str, Any]) -> dict[str, Any]:
    return {
        "format_version": 2,
        "target": {"task": "classification", "classes": header["classes"]},
        "features": header["features"],
        "family": "network" if "layers" in header["classifier"] else "knn",
        "rule": header["classifier"],
    }


def upgrade_settings_v1(settings: dict[str, Any]) -> dict[str, Any]:
    """Add the `model` field, which the job's kind implies in format 1."""
    family_name = "network" if settings["kind"] == "training" else "knn"
    return {"model": family_name} | settings


def upgrade_settings_document_v1(document: dict[str, Any]) -> dict[str, Any]:
    """Upgrade the `settings` field of `document`."""
    return document | {"settings": upgrade_settings_v1(document["settings"])}


def upgrade_entries_v1(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [upgrade_settings_document_v1(entry) for entry in entries]


def upgrade_held_out_v1(arrays: dict[str, Any]) -> dict[str, Any]:
    outputs = arrays.pop("probabilities")
    return arrays | {"outputs": outputs, "predicted": outputs.argmax(axis=1)}
