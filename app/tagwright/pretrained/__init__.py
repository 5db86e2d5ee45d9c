"""Pretrained text models: the operator's table, a model's files, and running and tuning it.

`network`, `windows`, `bert` and `hub` need the extra `encoders`, and `tuner` the extra `tuning`.
They are imported on first use.
"""
