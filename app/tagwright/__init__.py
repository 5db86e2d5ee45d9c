"""Multi-label classification with BiLAS and TMLC: estimators, a service and its client.

Exports load on first use, so that the client and the command line never pay for the numerical
stack.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tagwright.algorithms.bilas import BiLAS
    from tagwright.algorithms.tmlc import TMLC
    from tagwright.client import Client
    from tagwright.tagger import Tagger, load
    from tagwright.training import train

__all__ = ["TMLC", "BiLAS", "Client", "Tagger", "__version__", "load", "train"]
__version__ = "0.2.0"

_HOMES = {
    "BiLAS": "algorithms.bilas",
    "TMLC": "algorithms.tmlc",
    "Client": "client",
    "Tagger": "tagger",
    "load": "tagger",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
