"""What BiLAS and TMLC share as scikit-learn estimators."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse, sparray, spmatrix
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from tagwright.algorithms.jit import kernel
from tagwright.algorithms.matrices import Matrix, as_csr, stored_values
from tagwright.algorithms.parallel import Work, one_blas_thread
from tagwright.errors import InvalidInputError
from tagwright.schemas.base import plain
from tagwright.schemas.params import Params

MatrixLike: TypeAlias = ArrayLike | sparray | spmatrix
Seed: TypeAlias = int | np.random.RandomState | None
_Params = TypeVar("_Params", bound=Params)

_LARGEST_FEATURE = float(np.finfo(np.float32).max)
_AS_FLOATS = {"accept_sparse": "csr", "dtype": np.float64, "order": "C"}


class MultiLabelClassifier(ClassifierMixin, BaseEstimator, ABC, Generic[_Params]):
    """A classifier that scores each label, and keeps those that score above a threshold.

    Like scikit-learn's own multi-label classifiers, it also takes one class a row as `y`, and
    then predicts the class that scores best.
    """

    n_jobs: int | None
    random_state: Seed
    _params_type: type[_Params]

    @abstractmethod
    def _fit(self, X: Matrix, Y: np.ndarray, params: _Params, seed: int, work: Work) -> None: ...

    @abstractmethod
    def _gamma(self, X: Matrix) -> tuple[np.ndarray, np.ndarray]: ...

    def fit(
        self, X: MatrixLike, y: MatrixLike, progress: Callable[[str, float], None] | None = None
    ) -> Self:
        """Fit on `X` (rows, features), dense or sparse, and 0/1 `y` (rows, labels).

        `progress` is called with a stage and the fraction done.
        """
        given = self.get_params()
        del given["n_jobs"], given["random_state"]
        params = self._params_type.parse(plain(given))
        rows, targets = validate_data(self, X, y, multi_output=True, **_AS_FLOATS)
        rows, Y = _in_range(rows), self._read_targets(targets)
        seed = int(check_random_state(self.random_state).randint(2**31))
        with one_blas_thread():
            self._fit(rows, Y, params, seed, Work(self.n_jobs, progress))
        return self

    def gamma(self, X: MatrixLike) -> tuple[np.ndarray, np.ndarray]:
        """Each label's score, shape (rows, labels), and the score to beat, shape (rows,)."""
        if type(X) is np.ndarray and self._is_ready(X):
            return self._gamma(X)
        check_is_fitted(self)
        return self._gamma(_in_range(validate_data(self, X, reset=False, **_AS_FLOATS)))

    def decision_function(self, X: MatrixLike) -> np.ndarray:
        """How far each label's score is above the threshold, shape (rows, labels)."""
        scores, threshold = self.gamma(X)
        if not self.multilabel_ and len(self.classes_) == 2:
            return scores[:, 1] - scores[:, 0]
        return scores - threshold[:, None]

    def predict(self, X: MatrixLike) -> np.ndarray:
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

    def _is_ready(self, X: np.ndarray) -> bool:
        """Whether `X` needs no conversion: the general validation costs more than a row does."""
        return (
            self.__sklearn_is_fitted__()
            and X.shape[1:] == (self.n_features_in_,)
            and X.dtype == np.float64
            and len(X) > 0
            and X.flags.c_contiguous
            and not hasattr(self, "feature_names_in_")
            and _all_in_range(X.ravel())
        )

    def _read_targets(self, y: Matrix) -> np.ndarray:
        """Booleans, shape (rows, labels). A column of classes gives a label for each."""
        if not isinstance(y, np.ndarray):
            y = y.toarray()
        self.multilabel_ = y.ndim == 2 and bool(((y == 0) | (y == 1)).all())
        if self.multilabel_:
            self.classes_, self._label_dtype = np.arange(y.shape[1]), y.dtype
            return np.ascontiguousarray(y == 1)
        check_classification_targets(y)
        if y.ndim == 2 and y.shape[1] > 1:
            raise InvalidInputError("A matrix of labels must hold only 0 and 1.")
        self.classes_, positions = np.unique(column_or_1d(y), return_inverse=True)
        return positions[:, None] == np.arange(len(self.classes_))


def _in_range(X: Matrix) -> Matrix:
    if issparse(X):
        X = as_csr(X)
    if not _all_in_range(stored_values(X)):
        raise InvalidInputError(f"X holds a value beyond ±{_LARGEST_FEATURE:.1e}. Scale it first.")
    return X


@kernel
def _all_in_range(values: np.ndarray) -> bool:
    good = 0
    for value in values:
        good += abs(value) <= _LARGEST_FEATURE
    return good == len(values)
