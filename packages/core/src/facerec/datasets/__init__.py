"""Names, labels and data sets."""
