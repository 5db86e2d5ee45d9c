"""A dataset as a fit reads it: under its scheme, with texts prepared and unlabelled rows apart."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tagwright.rows.dataset import Dataset, Rows
from tagwright.rows.labels import label_key
from tagwright.rows.relabelling import option_warnings, under_scheme
from tagwright.rows.scheme import Scheme, scheme_of
from tagwright.schemas.spec import TrainSpec
from tagwright.tagger.text import TextPreparation
from tagwright.tagger.text.folding import fold_spelling
from tagwright.training.targets import Targets

_MOST_UNLABELLED = 2000


@dataclass(frozen=True)
class PreparedDataset:
    scheme: Scheme
    preparation: TextPreparation
    positions: np.ndarray
    """Of the rows that were judged on any label, among all that were given. No fit has others."""
    raw: Dataset
    """Those rows with their inputs as they came, by which a version knows and shows them."""
    dataset: Dataset
    """The same with their texts prepared."""
    unlabelled: Rows
    """Some of the other rows, prepared. They show how well a text usually matches a label."""

    @classmethod
    def of(cls, dataset: Dataset, spec: TrainSpec) -> Self:
        scheme, preparation = scheme_of(spec, dataset.parents), TextPreparation.of(spec.clean_text)
        warnings = option_warnings(dataset, spec)
        dataset = under_scheme(dataset, scheme, spec.min_label_count).warn(*warnings)
        is_judged = Targets.of(dataset).n_known > 0
        positions, others = np.flatnonzero(is_judged), np.flatnonzero(~is_judged)
        sample = np.random.default_rng(spec.seed).permutation(others)[:_MOST_UNLABELLED]
        unlabelled = preparation.apply(dataset.columns, dataset.rows.take(sample))
        raw = dataset.take(positions) if len(others) else dataset
        prepared = replace(raw, rows=preparation.apply(raw.columns, raw.rows))
        return cls(scheme, preparation, positions, raw, prepared, unlabelled)

    def label_phrases(self) -> tuple[list[str], list[str]]:
        """Each label's name as words, and its description or nothing, spelt as texts are."""
        labels = self.dataset.label_names
        described = {label_key(name): phrase for name, phrase in self.scheme.descriptions.items()}
        names = [re.sub(r"[_-]+|(?<=[a-z])(?=[A-Z0-9])", " ", name) for name in labels]
        phrases = [described.get(label_key(name), "") for name in labels]
        return list(map(fold_spelling, names)), list(map(fold_spelling, phrases))
