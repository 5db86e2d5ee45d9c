"""Retraining and its safeguards: `python -m benchmarks.lifecycle [PART...]`.

The parts are gate and rounds, which run by default, and feedback, new_tag and suspects. The last
needs cleanlab. The gate's rule was settled on seeds from 100 up.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from benchmarks.harness import print_table
from benchmarks.labelled import banking_folds, fit, public_set, with_labels
from benchmarks.labelling import new_tag, suspects, without_label
from tagwright.readers import join, read_inline
from tagwright.rows.dataset import Dataset
from tagwright.schemas.info import ModelInfo
from tagwright.schemas.prediction import ChoiceOptions
from tagwright.tagger import Tagger
from tagwright.training.gate import GateContext, GateResult, best_version, judge

SETS = ("banking", "medical", "image")
N_ROWS = 300
N_ROUNDS, ROWS_A_ROUND, N_TEST_ROWS = 50, 5, 1000
GOOD_CHANGE_ROWS, BAD_CHANGE_ROWS = 5, 75


class Outcome(NamedTuple):
    result: GateResult
    fit_seconds: float
    gate_seconds: float


@dataclass
class Production:
    """What a job knows of a model: the version in use, and those before it."""

    tagger: Tagger
    rows: Dataset
    version: int = 1
    earlier: dict[int, Tagger] = field(default_factory=dict)

    def retrain(self, candidate: Tagger, rows: Dataset, changes: np.ndarray, **facts) -> Outcome:
        """A change is new if its id is at least the version in use."""
        new = {int(each): "feedback" for each in np.unique(changes) if each >= self.version}
        return self._judge(candidate, rows, changes=changes, new_changes=new, **facts)

    def train(self, candidate: Tagger, rows: Dataset) -> Outcome:
        return self._judge(candidate, rows, pool_rows=self.rows)

    def promote(self, candidate: Tagger, rows: Dataset, version: int) -> None:
        self.earlier[self.version] = self.tagger
        self.tagger, self.rows, self.version = candidate, rows, version

    def _judge(self, candidate: Tagger, rows: Dataset, **facts) -> Outcome:
        started = time.perf_counter()
        infos: dict[int, ModelInfo] = {number: each.info for number, each in self.earlier.items()}
        best = best_version(self.tagger.info, infos)
        context = GateContext(
            model="tags",
            rule="unless_worse",
            against=self.version,
            incumbent_info=self.tagger.info,
            earlier=infos,
            benchmark=(best, self.earlier[best]) if best else None,
            **facts,
        )
        result = judge(candidate, rows, self.tagger, context, n_jobs=1)
        return Outcome(result, candidate.info.training_seconds, time.perf_counter() - started)


def _given(tagger: Tagger, rows: Dataset) -> np.ndarray:
    return tagger.decide(rows.rows, ChoiceOptions()).chosen.astype(bool)


def _micro_f1(tagger: Tagger, test: Dataset) -> float:
    columns = [test.label_names.index(name) for name in tagger.info.labels]
    given, truth = _given(tagger, test), test.labels.toarray()
    return 2 * (given * truth[:, columns]).sum() / (given.sum() + truth.sum())


def _spoilt(dataset: Dataset, wrong: np.ndarray, generator: np.random.Generator) -> Dataset:
    """The rows at `wrong` have the labels of others, drawn at random."""
    Y = dataset.labels.toarray()
    Y[wrong] = Y[generator.integers(len(Y), size=len(wrong))]
    return with_labels(dataset, Y)


class Trial:
    """One incumbent, and the candidates that might follow it."""

    def __init__(self, name: str, seed: int) -> None:
        whole, self.generator = public_set(name), np.random.default_rng(seed)
        order = self.generator.permutation(len(whole.rows))
        self.old, self.more = whole.take(order[:N_ROWS]), whole.take(order[N_ROWS : 3 * N_ROWS])
        self.Y = self.old.labels.toarray()
        self.common = self.generator.permutation(np.argsort(-self.Y.sum(axis=0, dtype=int))[:5])
        self.production = Production(fit(self.old), self.old)

    def _with_more(self, positions: np.ndarray) -> Dataset:
        return join([self.old, self.more.take(positions)])

    def _changes(self, rows: Dataset) -> np.ndarray:
        """Change 1 for each row that was added or relabelled."""
        changed = np.ones(len(rows.rows), int)
        if rows.label_names == self.old.label_names and len(rows.rows) >= N_ROWS:
            changed[:N_ROWS] = (rows.labels[:N_ROWS].toarray() != self.Y).any(axis=1)
        return changed

    def _retrain(self, rows: Dataset, **facts) -> Outcome:
        return self.production.retrain(fit(rows), rows, self._changes(rows), **facts)

    def _train(self, rows: Dataset) -> Outcome:
        return self.production.train(fit(rows), rows)

    def _either(self, rows: Dataset) -> Outcome:
        """Promoted if /train or /retrain would promote it."""
        candidate = fit(rows)
        trained = self.production.train(candidate, rows)
        retrained = self.production.retrain(candidate, rows, self._changes(rows))
        return trained if trained.result.promote else retrained

    def sound(self) -> Iterator[tuple[str, Outcome]]:
        old, Y, names, production = self.old, self.Y, self.old.label_names, self.production
        first, second, third, fourth = self.common[:4]
        mistaken = (_given(production.tagger, self.more) != self.more.labels.toarray()).any(axis=1)
        yield "Ten right corrections", self._retrain(self._with_more(np.flatnonzero(mistaken)[:10]))

        (suspect,), corrected = production.tagger.suspects(limit=1).suspects, Y.copy()
        corrected[suspect.row, names.index(suspect.label)] = not suspect.given
        yield "One corrected suspect", self._retrain(with_labels(old, corrected))

        left = old.take(np.arange(1, N_ROWS))
        emptied = [name for name, n_rows in left.summary.label_counts.items() if not n_rows]
        unchanged = np.zeros(N_ROWS, int)
        yield "One erased row", production.retrain(fit(left), left, unchanged[1:], emptied=emptied)

        before = without_label(old, first)
        tagged = join([before, self.more.take(np.arange(N_ROWS // 3))], "unknown")
        changes = (np.arange(len(tagged.rows)) >= N_ROWS).astype(int)
        yield "A new tag", Production(fit(before), before).retrain(fit(tagged), tagged, changes)

        moved = Y.copy()
        moved[:, second], moved[:, first] = Y[:, second] | Y[:, first], 0
        outcome = self._retrain(with_labels(old, moved), emptied=[names[first]])
        yield "One tag's rows moved to another", outcome

        labels = {
            "renamed": {"aliases": [names[first]]},
            names[second]: {"aliases": [names[third]]},
            names[fourth]: {"retired": True},
        }
        outcome = production.retrain(fit(old, scheme={"labels": labels}), old, unchanged)
        yield "A rename, a merge and a retirement", outcome
        yield "A file of other rows", self._train(self.more.take(np.arange(N_ROWS)))

    def harmful(self) -> Iterator[tuple[str, Outcome]]:
        old, Y, generator = self.old, self.Y, self.generator
        yield "Shuffled labels", self._either(with_labels(old, generator.permutation(Y)))
        third = np.arange(N_ROWS // 3)
        yield "A third of the rows wrong", self._either(_spoilt(old, third, generator))
        others = _spoilt(self.more.take(np.arange(N_ROWS)), third, generator)
        yield "Other rows, a third of them wrong", self._train(others)
        yield "12 rows", self._either(self.more.take(np.arange(12)))

        records = [{"x": x, "y": y} for x, y in generator.random((60, 2)).tolist()]
        unrelated = read_inline(records=records, labels=Y[:60], label_names=old.label_names)
        yield "Other columns", self._either(unrelated)
        kept = self.common[:2]
        few = with_labels(old, Y[:, kept], [old.label_names[label] for label in kept])
        yield "Most labels missing", self._either(few)

    def names_the_bad_change(self) -> bool:
        """Eleven changes add rows. One has wrong labels, and the reason must name it alone."""
        bad = int(self.generator.integers(1, 12))
        sizes = [BAD_CHANGE_ROWS if each == bad else GOOD_CHANGE_ROWS for each in range(1, 12)]
        changes = np.repeat(np.arange(12), [N_ROWS, *sizes])
        rows = self._with_more(np.arange(sum(sizes)))
        rows = _spoilt(rows, np.flatnonzero(changes == bad), self.generator)
        comparison = self.production.retrain(fit(rows), rows, changes).result.comparison
        return comparison.harmful_changes == [bad] and f"/changes/{bad}`" in comparison.reason


def _gate_run(name: str, seed: int) -> tuple[dict[str, bool], float, float]:
    trial = Trial(name, seed)
    sound, harmful = dict(trial.sound()), dict(trial.harmful())
    counts = {f"Promoted: {case}": each.result.promote for case, each in sound.items()}
    counts |= {f"Held: {case}": not each.result.promote for case, each in harmful.items()}
    counts["Named: one bad change among ten good ones"] = trial.names_the_bad_change()
    _, fits, gates = zip(*sound.values(), *harmful.values(), strict=True)
    return counts, sum(fits), sum(gates)


def gate(seeds: range) -> None:
    columns = {}
    for name in SETS:
        runs = Parallel(n_jobs=-1)(delayed(_gate_run)(name, seed) for seed in seeds)
        counts, fits, gates = zip(*runs, strict=True)
        columns[name] = {case: sum(each[case] for each in counts) for case in counts[0]}
        columns[name]["The gate's time, beside the fit's"] = f"{sum(gates) / sum(fits):.1%}"
    rows = ([case, *(columns[name][case] for name in SETS)] for case in columns[SETS[0]])
    print_table([f"Of {len(seeds)} seeds", *SETS], rows)


def _replay(stages: list[Dataset], test: Dataset) -> list[float]:
    """Each stage adds rows. Gives the promotions, and production's first, last and lost F1."""
    production = Production(fit(stages[0]), stages[0])
    served, sizes = [_micro_f1(production.tagger, test)], [len(each.rows) for each in stages]
    changes = np.repeat(np.arange(len(stages)), np.diff([0, *sizes]))
    for change, rows in enumerate(stages[1:], 1):
        candidate = fit(rows)
        if production.retrain(candidate, rows, changes[: len(rows.rows)]).result.promote:
            production.promote(candidate, rows, change + 1)
            served.append(_micro_f1(candidate, test))
    return [len(served) - 1, served[0], served[-1], max(np.maximum.accumulate(served) - served)]


def _rounds_run(name: str, seed: int) -> list[float]:
    whole, generator = public_set(name), np.random.default_rng(seed)
    order, n_rows = generator.permutation(len(whole.rows)), N_ROWS + N_ROUNDS * ROWS_A_ROUND
    rows = _spoilt(whole.take(order[:n_rows]), np.arange(N_ROWS, n_rows, 5), generator)
    stages = [rows.take(np.arange(size)) for size in range(N_ROWS, n_rows + 1, ROWS_A_ROUND)]
    return _replay(stages, whole.take(order[n_rows : n_rows + N_TEST_ROWS]))


def rounds(seeds: range) -> None:
    """Each round adds a few rows, a fifth of them wrong."""
    runs = Parallel(n_jobs=-1)(delayed(_rounds_run)(name, seed) for name in SETS for seed in seeds)
    rows = []
    for name, own in zip(SETS, np.reshape(runs, (len(SETS), len(seeds), -1)), strict=True):
        promoted, first, last, _ = own.mean(axis=0)
        rows.append([name, f"{promoted:.0f}", *(f"{x:.3f}" for x in (first, last, max(own[:, 3])))])
    header = [f"{N_ROUNDS} rounds, {len(seeds)} seeds", "Promoted", "First F1", "Last F1"]
    print_table([*header, "Furthest below its best"], rows)


def feedback() -> None:
    """Folds 0 and 1 train the first version, 2 to 15 arrive in turn, and 16 to 19 test."""
    whole, folds = public_set("banking"), banking_folds()
    order, test = np.argsort(folds, kind="stable"), whole.take(np.flatnonzero(folds >= 16))
    stages = [whole.take(order[: (folds <= last).sum()]) for last in range(1, 16)]
    promoted, *figures = _replay(stages, test)
    figures.append(_micro_f1(fit(stages[-1]), test))
    print_table(
        ["Promoted", "First F1", "Last F1", "Furthest below its best", "One training on all"],
        [[f"{promoted} of {len(stages) - 1}", *(f"{each:.3f}" for each in figures)]],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["gate", "rounds"])
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--round-seeds", type=int, default=2)
    options = parser.parse_args()
    first = options.first_seed
    parts = {
        "gate": lambda: gate(range(first, first + options.seeds)),
        "rounds": lambda: rounds(range(first, first + options.round_seeds)),
        "feedback": feedback,
        "new_tag": new_tag,
        "suspects": suspects,
    }
    for wanted in options.parts:
        parts[wanted]()


if __name__ == "__main__":
    main()
