"""Loaded versions, the aliases that lead to them, and predictions from them."""
