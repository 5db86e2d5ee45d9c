"""Comparing two versions, and the rule for promotion."""
