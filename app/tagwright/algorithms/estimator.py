"""What BiLAS and TMLC share as scikit-learn estimators."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from tagwright.algorithms.jit import kernel
from tagwright.algorithms.matrices import Matrix, as_csr
from tagwright.algorithms.parallel import Work, one_blas_thread
from tagwright.errors import InvalidInputError
from tagwright.schemas.base import plain
from tagwright.schemas.params import Params

_LARGEST_FEATURE = float(np.finfo(np.float32).max)


class MultiLabelClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A classifier that scores each label, and keeps those that score above a threshold.

    Like scikit-learn's own multi-label classifiers, it also takes one class a row as `y`, and
    then predicts the class that scores best.
    """

    n_jobs: int | None
    random_state: Any
    _params_type: ClassVar[type[Params]]

    @abstractmethod
    def _fit(self, X: Matrix, Y: np.ndarray, params: Any, seed: int, work: Work) -> None: ...

    @abstractmethod
    def _gamma(self, X: Matrix) -> tuple[np.ndarray, np.ndarray]: ...

    def fit(self, X: Any, y: Any, progress: Callable[[str, float], None] | None = None) -> Self:
        """Fit on `X` (rows, features), dense or sparse, and 0/1 `y` (rows, labels).

        `progress` is called with a stage and the fraction done.
        """
        params = self._params_type.parse(
            {
                name: plain(value)
                for name, value in self.get_params().items()
                if name not in ("n_jobs", "random_state")
            }
        )
        X, y = validate_data(
            self, X, y, accept_sparse="csr", dtype=np.float64, order="C", multi_output=True
        )
        X, Y = _in_range(X), self._read_targets(y)
        seed = int(check_random_state(self.random_state).randint(2**31))
        with one_blas_thread():
            self._fit(X, Y, params, seed, Work(self.n_jobs, progress))
        return self

    def gamma(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each label's score, shape (rows, labels), and the score to beat, shape (rows,)."""
        if not self._is_ready(X):
            check_is_fitted(self)
            X = _in_range(
                validate_data(
                    self, X, accept_sparse="csr", dtype=np.float64, order="C", reset=False
                )
            )
        return self._gamma(X)

    def decision_function(self, X: Any) -> np.ndarray:
        """How far each label's score is above the threshold, shape (rows, labels)."""
        scores, threshold = self.gamma(X)
        if not self.multilabel_ and len(self.classes_) == 2:
            return scores[:, 1] - scores[:, 0]
        return scores - threshold[:, None]

    def predict(self, X: Any) -> np.ndarray:
        """0/1 rows, shape (rows, labels)."""
        scores, threshold = self.gamma(X)
        if not self.multilabel_:
            return self.classes_[(scores - threshold[:, None]).argmax(axis=1)]
        return (scores > threshold[:, None]).astype(self._label_dtype)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        tags.target_tags.multi_output = True
        return tags

    def _is_ready(self, X: Any) -> bool:
        """Whether `X` needs no conversion: the general validation costs more than a row does."""
        return (
            type(X) is np.ndarray
            and self.__sklearn_is_fitted__()
            and X.shape[1:] == (self.n_features_in_,)
            and X.dtype == np.float64
            and len(X) > 0
            and X.flags.c_contiguous
            and not hasattr(self, "feature_names_in_")
            and _all_in_range(X.ravel())
        )

    def _read_targets(self, y: Any) -> np.ndarray:
        y = y.toarray() if issparse(y) else y
        self.multilabel_ = y.ndim == 2 and bool(((y == 0) | (y == 1)).all())
        if self.multilabel_:
            self.classes_, self._label_dtype = np.arange(y.shape[1]), y.dtype
            return np.ascontiguousarray(y == 1)
        check_classification_targets(y)
        if y.ndim == 2 and y.shape[1] > 1:
            raise InvalidInputError("A matrix of labels must hold only 0 and 1.")
        self.classes_, positions = np.unique(column_or_1d(y), return_inverse=True)
        return positions[:, None] == np.arange(len(self.classes_))


def _in_range(X: Any) -> Matrix:
    X = as_csr(X) if issparse(X) else X
    if not _all_in_range(X.data if issparse(X) else X.ravel()):
        raise InvalidInputError(f"X holds a value beyond ±{_LARGEST_FEATURE:.1e}. Scale it first.")
    return X


@kernel
def _all_in_range(values: np.ndarray) -> bool:
    good = 0
    for value in values:
        good += abs(value) <= _LARGEST_FEATURE
    return good == len(values)
