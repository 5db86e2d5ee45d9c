"""The job table, as callers and as workers use it."""
