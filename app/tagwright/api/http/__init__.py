"""What every route needs of HTTP: bodies, keys, errors, logs and metrics."""
