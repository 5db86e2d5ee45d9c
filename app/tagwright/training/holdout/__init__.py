"""Held-out rows, and every choice that is made on them."""
