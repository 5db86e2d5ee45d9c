"""One command for each table in the docs: `python -m benchmarks.NAME`."""
