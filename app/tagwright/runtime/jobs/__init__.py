"""Background work: `submit` queues it, and `worker` runs it in a child process."""
