"""BiLAS: Zhang, Fang and Wang, "BiLabel-Specific Features for Multi-Label Classification".

Equation numbers in this package are that paper's.
"""

from tagwright.algorithms.bilas.estimator import BiLAS

__all__ = ["BiLAS"]
