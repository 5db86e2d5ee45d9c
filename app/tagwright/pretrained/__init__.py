"""Pretrained text models: the operator's table, a model's files, and running it.

Only `network`, `bert` and `hub` need the extra `encoders`, and they are imported on first use.
"""
