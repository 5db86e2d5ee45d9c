"""Any mix of writes, taking back, erasing, training and rollback, beside a plain model of them."""

import itertools
from dataclasses import dataclass, field

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tagwright.readers import read_inline
from tagwright.service.erasing import erase_row
from tagwright.service.feedback import delete_feedback, list_feedback
from tagwright.store.jobs.jobs import NewJob
from tagwright.store.jobs.trained import Trained
from tagwright.store.pool.changes import read_state
from tagwright.store.pool.writing import Write, write_rows
from tagwright.training import train
from tests.support.pools import Pool
from tests.support.stores import add_job

TEXTS = [
    "parcel is lost",
    "refund the invoice",
    "cannot sign in",
    "app keeps crashing",
    "change my plan",
]
LABELS = "abcd"
_labels = st.frozensets(st.sampled_from(LABELS), max_size=2)
_rows = st.dictionaries(st.sampled_from(TEXTS), _labels, min_size=1, max_size=3)
_names = itertools.count()


@dataclass
class Said:
    """One write. By text, what a row has and, unless that is its whole set, what it lacks."""

    id: int
    kind: str
    rows: dict
    taken_back: bool = False
    was_live: bool = True
    previous: int = 0
    names: set = field(init=False)

    def __post_init__(self):
        self.names = {label for has, _ in self.rows.values() for label in has}


class Reference:
    def __init__(self):
        self.log, self.erased, self.base, self.versions = {}, set(), 0, []

    def stand_on(self, base):
        while base and self.log[base].taken_back:
            base = self.log[base].previous
        if base and not self.log[base].was_live:
            self.log[base].was_live, self.log[base].previous = True, self.base
        self.base = base

    def in_force(self, said):
        wanted = {"feedback": True, "train": said.id == self.base, "rows": said.id > self.base}
        return wanted[said.kind] and not said.taken_back

    def state(self):
        rows = {}
        for said in sorted(
            filter(self.in_force, self.log.values()), key=lambda s: s.kind == "feedback"
        ):
            earlier = [
                s for s in self.log.values() if s.id <= said.id and s.was_live and not s.taken_back
            ]
            in_use = set().union(*(each.names for each in earlier))
            for text, (has, lacks) in said.rows.items():
                if text not in self.erased:
                    labels = (
                        rows.get(text, (set(), ""))[0] - (in_use if lacks is None else lacks) | has
                    )
                    rows[text] = labels, "feedback" if said.kind == "feedback" else "file"
        return rows


class PoolMachine(RuleBasedStateMachine):
    store = bundle = None

    def __init__(self):
        super().__init__()
        self.pool, self.reference = Pool(self.store, f"pool-{next(_names)}"), Reference()

    def fields(self, rows, named):
        return {"texts": list(rows), "ids": [f"id {text}" for text in rows] if named else None}

    def note(self, change, kind, rows, **more):
        self.reference.log[change] = Said(change, kind, rows, **more)

    @initialize(rows=_rows, named=st.booleans())
    def start(self, rows, named):
        self.add_file(rows, named)

    @rule(rows=_rows, named=st.booleans())
    def add_file(self, rows, named):
        before = self.reference.state()
        receipt = self.pool.add(
            **self.fields(rows, named), labels=[sorted(each) for each in rows.values()]
        )
        self.note(receipt.change, "rows", {text: (has, None) for text, has in rows.items()})
        assert receipt.added == len(self.reference.state()) - len(before)

    @rule(rows=_rows, lacks=st.none() | _labels, named=st.booleans())
    def send_feedback(self, rows, lacks, named):
        if not self.reference.state():
            return
        given = [sorted(each) for each in rows.values()]
        verdicts = {"labels": given}
        if lacks is not None:
            verdicts = {
                "accepted": given,
                "rejected": [sorted(lacks - has | {"z"}) for has in rows.values()],
            }
        receipt = self.pool.judge(**self.fields(rows, named), **verdicts)
        self.note(receipt.change, "feedback", {text: (has, lacks) for text, has in rows.items()})

    @rule(data=st.data())
    def take_back(self, data):
        said = data.draw(
            st.sampled_from([each for each in self.reference.log.values() if each.was_live])
        )
        assert self.pool.take_back(said.id).state == "taken_back"
        said.taken_back = True
        self.reference.stand_on(self.reference.base)

    @rule(text=st.sampled_from(TEXTS))
    def delete_feedback(self, text):
        for row in self.pool.page(q=text, source="feedback").rows:
            delete_feedback(self.pool.call, self.pool.model, row.id)
            for said in self.reference.log.values():
                if said.kind == "feedback":
                    said.rows.pop(text, None)

    @precondition(lambda self: len(self.reference.erased) < 2)
    @rule(text=st.sampled_from(TEXTS))
    def erase(self, text):
        for row in self.pool.page(q=text).rows:
            erase_row(self.pool.call, self.pool.model, row.id)
            self.reference.erased.add(text)

    @rule(rows=_rows, named=st.booleans(), promoted=st.booleans())
    def train(self, rows, named, promoted):
        labels = [sorted(each) for each in rows.values()]
        dataset = read_inline(
            **self.fields(rows, named), labels=labels, labels_required=False, empty_tags="none"
        )
        write = Write(self.pool.model, "train", "ana", dataset, replace=None)
        change = write_rows(self.store.database, write, lambda _, written: written.change)
        self.note(
            change, "train", {text: (has, None) for text, has in rows.items()}, was_live=False
        )
        self.publish(promoted, change)

    @rule(promoted=st.booleans())
    def retrain(self, promoted):
        self.publish(promoted, None)

    def publish(self, promoted, change):
        """As a worker does, with a bundle that is made once."""
        store, model, (info, content) = self.store, self.pool.model, self.bundle
        add_job(store, NewJob("train", model, {}, promoted, change is None, change=change))
        lease = store.leases.claim()
        with store.database.read() as connection, store.scratch() as folder:
            state = read_state(connection, model)
            (folder / "bundle").write_bytes(content)
            store.leases.write_bundle(lease, folder / "bundle")
        assert store.leases.publish(
            lease, Trained(info, 1, pool=state._replace(base=change or state.base))
        )
        if promoted:
            self.reference.versions.append(change or self.reference.base)
            self.reference.stand_on(self.reference.versions[-1])

    @precondition(lambda self: len(self.reference.versions) > 1)
    @rule()
    def roll_back(self):
        self.store.models.rollback(self.pool.model)
        self.reference.versions.pop()
        self.reference.stand_on(self.reference.versions[-1])

    @invariant()
    def agrees(self):
        expected, page = self.reference.state(), self.pool.page()
        assert {row.inputs["text"]: (set(row.labels), row.source) for row in page.rows} == expected
        assert page.total == len(page.rows) == len(expected)
        n_corrected = sum(source == "feedback" for _, source in expected.values())
        assert list_feedback(self.pool.call, self.pool.model, 1, 0).total == n_corrected
        if expected:
            data = self.pool.snapshot().dataset
            learnt = [
                set(itertools.compress(data.label_names, row)) for row in data.labels.toarray()
            ]
            assert dict(zip(data.rows.strings["text"], learnt, strict=True)) == {
                text: labels for text, (labels, _) in expected.items()
            }


def test_the_pool_equals_its_reference(store, tmp_path):
    tagger = train(texts=["one", "two"], labels=[["a"], ["b"]], n_jobs=1)
    tagger.save(tmp_path / "bundle.zip")
    PoolMachine.store, PoolMachine.bundle = (
        store,
        (tagger.info, (tmp_path / "bundle.zip").read_bytes()),
    )
    limits = settings(
        max_examples=12,
        stateful_step_count=25,
        deadline=None,
        derandomize=True,
        database=None,
        phases=[Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(PoolMachine, settings=limits)
