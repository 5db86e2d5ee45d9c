"""What runs: loaded versions, the worker, and child processes."""
