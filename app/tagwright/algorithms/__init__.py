"""The learning methods. Nothing here knows of files, the store or a cluster."""
