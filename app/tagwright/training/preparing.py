"""A dataset as a fit reads it: under its scheme, with texts prepared and unlabelled rows apart."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.preprocessing import MultiLabelBinarizer

from tagwright.rows.dataset import Dataset, Rows, stack_rows
from tagwright.rows.judged import Judged
from tagwright.rows.labels import Labels, label_key
from tagwright.rows.relabelling import option_warnings, under_scheme
from tagwright.rows.scheme import Scheme, scheme_of
from tagwright.schemas.spec import TrainSpec
from tagwright.tagger.text import TextPreparation
from tagwright.tagger.text.folding import fold_spelling
from tagwright.training.targets import Targets

FEWEST_TO_CALIBRATE = 20
# Unlabelled texts make up this many, to show how well a text usually matches a label.
_ENOUGH_TEXTS = 1000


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
    """Some of the other rows, prepared."""
    is_cold: bool = False
    """Whether the model starts from a prior. The labels' phrases then follow the datasets' rows."""

    @classmethod
    def of(cls, dataset: Dataset, spec: TrainSpec) -> Self:
        scheme = scheme_of(spec, dataset.parents, dataset.label_names)
        preparation = TextPreparation.of(spec.clean_text)
        warnings = option_warnings(dataset, spec)
        dataset = under_scheme(dataset, scheme, spec.min_label_count).warn(*warnings)
        is_judged = Targets.of(dataset).n_known > 0
        positions, others = np.flatnonzero(is_judged), np.flatnonzero(~is_judged)
        n_wanted = max(_ENOUGH_TEXTS - len(positions), 0)
        sample = np.random.default_rng(spec.seed).permutation(others)[:n_wanted]
        unlabelled = preparation.apply(dataset.columns, dataset.rows.take(sample))
        raw = dataset.take(positions) if len(others) else dataset
        prepared = replace(raw, rows=preparation.apply(raw.columns, raw.rows))
        made = cls(scheme, preparation, positions, raw, prepared, unlabelled)
        is_cold = starts_cold(raw, spec, scheme, has_unlabelled=bool(len(others)))
        return made._with_phrase_rows() if is_cold else made

    @property
    def label_counts(self) -> np.ndarray:
        return Targets.of(self.dataset).take(np.arange(len(self.positions))).counts

    def label_phrases(self) -> tuple[list[str], list[str]]:
        """Each label's name as words, and its description or nothing, spelt as texts are."""
        labels = self.dataset.label_names
        described = {label_key(name): phrase for name, phrase in self.scheme.descriptions.items()}
        names = [re.sub(r"[_-]+|(?<=[a-z])(?=[A-Z0-9])", " ", name) for name in labels]
        phrases = [described.get(label_key(name), "") for name in labels]
        return list(map(fold_spelling, names)), list(map(fold_spelling, phrases))

    def label_wordings(self) -> list[str]:
        return [": ".join(filter(None, each)) for each in zip(*self.label_phrases(), strict=True)]

    def _with_phrase_rows(self) -> Self:
        """With a row for each label, of its name and description, and an empty one with none."""
        labels = self.dataset.label_names
        rows = text_rows(self.dataset, [*self.label_wordings(), ""])
        constraints = self.scheme.constraints(labels)
        lineages = constraints.lineages if constraints else [(u,) for u in range(len(labels))]
        matrix = MultiLabelBinarizer(classes=range(len(labels)), sparse_output=True)
        marks = csr_array(matrix.fit_transform([*lineages, ()]), dtype=np.uint8)
        raw, dataset = (_followed_by(each, rows, marks) for each in (self.raw, self.dataset))
        return replace(self, raw=raw, dataset=dataset, is_cold=True)


def starts_cold(
    labelled: Dataset, spec: TrainSpec, scheme: Scheme, *, has_unlabelled: bool
) -> bool:
    """Whether the rows are too few to calibrate on, and the labels' wording is meant to help."""
    targets = Targets.of(labelled)
    sides = np.minimum(targets.counts, targets.n_judged - targets.counts)
    if not labelled.columns.text or (len(targets) >= FEWEST_TO_CALIBRATE and (sides >= 2).any()):
        return False
    listed_only = bool(scheme.labels) and not targets.counts.all()
    return has_unlabelled or listed_only or bool(spec.encoder or scheme.descriptions)


def text_rows(like: Dataset, texts: list[str]) -> Rows:
    """Rows that have the texts in every text column of a dataset, and nothing else."""
    strings: dict[str, list[str | None]] = {
        name: [text if name in like.columns.text else None for text in texts]
        for name in like.rows.strings
    }
    shape = (len(texts), like.columns.n_numeric)
    is_dense = isinstance(like.rows.numbers, np.ndarray)
    return Rows(np.zeros(shape) if is_dense else csr_array(shape), strings)


def _followed_by(dataset: Dataset, rows: Rows, marks: csr_array) -> Dataset:
    """With more rows, which are judged on every label. None has a time or a group."""
    names, judged = dataset.label_names, dataset.judged
    if judged is not None:
        sets = vstack([judged.sets, np.ones((1, len(names)), bool)], format="csr")
        judged = Judged.of(sets, np.append(judged.set_of_row, [sets.shape[0] - 1] * len(rows)))
    ids = [*dataset.ids, *[None] * len(rows)] if dataset.ids else None
    longer = Dataset(dataset.columns, stack_rows([dataset.rows, rows]), marks, dataset.summary, ids)
    return longer.with_labels(
        Labels(vstack([dataset.labels, marks], format="csr"), names, [], judged)
    )
