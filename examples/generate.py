"""Write the synthetic tables of docs/guide.md, whose ground truth is known, to the current directory."""

import csv
from pathlib import Path

import numpy as np

DISEASE_SHIFTS = {7: 1.5, 21: 1.3, 40: -1.2}
"""The effect of the disease on a protein's level, by protein number. All other proteins are noise."""
REPLICATE_COUNT = 2
TRAINING_SPECTRUM_COUNT = 100
NEW_SPECTRUM_COUNT = 3


def write_table(path, header, rows):
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def generate_markers(rng, patient_count=120, protein_count=60):
    """Return the header and rows of a table of replicated protein levels. Every third patient has the disease."""
    has_disease = np.arange(patient_count) % 3 == 0
    levels = rng.normal(10, 1, (patient_count, protein_count))
    for protein_number, shift in DISEASE_SHIFTS.items():
        levels[has_disease, protein_number - 1] += shift

    rows = []
    for patient_index in range(patient_count):
        diagnosis = "disease" if has_disease[patient_index] else "healthy"
        for _ in range(REPLICATE_COUNT):
            measurements = rng.normal(levels[patient_index], 0.3).round(2)
            rows.append([f"P{patient_index + 1:03}", *measurements, diagnosis])
    header = ["patient_id", *(f"protein_{number}" for number in range(1, protein_count + 1)), "diagnosis"]
    return header, rows


def compute_gaussian_band(wavelengths, center, width=40):
    return np.exp(-(((wavelengths - center) / width) ** 2))


def generate_spectra(rng, sample_count):
    """Return the header and rows of a table of spectra.

    The analyte's band at 1,450 nm is proportional to its concentration. An overlapping interferent band and the
    baseline offset vary at random.
    """
    wavelengths = np.arange(1300, 1700, 5)
    analyte_band = compute_gaussian_band(wavelengths, 1450)
    interferent_band = compute_gaussian_band(wavelengths, 1490)

    rows = []
    for sample_index in range(sample_count):
        concentration = rng.uniform(1, 10)
        interferent_level = rng.uniform(0, 0.5)
        baseline_offset = rng.uniform(0.1, 0.4)
        spectrum = 0.05 * concentration * analyte_band + interferent_level * interferent_band + baseline_offset
        measurements = rng.normal(spectrum, 0.02).round(4)
        rows.append([f"S{sample_index + 1:03}", *measurements, round(concentration, 2)])
    header = ["sample", *(f"nm_{wavelength}" for wavelength in wavelengths), "concentration"]
    return header, rows


def main():
    rng = np.random.default_rng(0)
    write_table("markers.csv", *generate_markers(rng))

    header, rows = generate_spectra(rng, TRAINING_SPECTRUM_COUNT + NEW_SPECTRUM_COUNT)
    write_table("spectra.csv", header, rows[:TRAINING_SPECTRUM_COUNT])

    new_rows = rows[TRAINING_SPECTRUM_COUNT:]
    wrong_unit_row = new_rows[-1]
    wrong_unit_row[1:-1] = [round(1000 * value, 1) for value in wrong_unit_row[1:-1]]
    write_table("new_spectra.csv", header, new_rows)


if __name__ == "__main__":
    main()
