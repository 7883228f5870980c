"""From files to data sets."""
