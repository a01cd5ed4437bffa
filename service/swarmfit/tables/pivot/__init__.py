"""Long tables, which have a row for each sample and analyte."""
