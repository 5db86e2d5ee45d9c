"""Fitting the members on some of the rows."""
