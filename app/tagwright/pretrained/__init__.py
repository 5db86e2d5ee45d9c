"""Pretrained text models: the operator's table, a model's files, and running and tuning it.

`network`, `windows`, `bert` and `hub` need the extra `encoders`, and `tuner` the extra `tuning`.
They are imported on first use.
"""

import os

# PyTorch reads this as it loads. Threads that spin while they wait for each other make a tuning
# many times slower whenever a server beside it takes one of the cores.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
