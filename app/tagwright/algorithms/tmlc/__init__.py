"""TMLC: Ma and Liu, "Latent Topic-aware Multi-Label Classification".

Equation numbers in this package are that paper's. Its matrices have a column for each instance;
here, as in scikit-learn, an instance is a row.
"""

from tagwright.algorithms.tmlc.estimator import TMLC

__all__ = ["TMLC"]
