"""`fine_tune` with no server, on a tiny model with random weights and on a real one."""

import msgspec
import numpy as np
import pytest

import tagwright
from tagwright.errors import EncoderError
from tagwright.pretrained.loading import fetch, start
from tagwright.pretrained.table import Entry
from tagwright.pretrained.tuned import TunedWeights
from tests.support.tickets import tickets
from tests.support.tiny_bert import WORDS, write_export, write_model

pytestmark = pytest.mark.tuning

ROWS = {"texts": [row["text"] for row in tickets()], "labels": [row["tags"] for row in tickets()]}
TUNED = {"encoder": "tiny", "fine_tune": True}


@pytest.fixture(scope="module", autouse=True)
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("tuning")
    write_model(home / "tiny")
    write_export(write_model(home / "export") / "model.onnx")
    (home / "export" / "model.safetensors").unlink()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TAGWRIGHT_ENCODERS", f"tiny={home / 'tiny'},export={home / 'export'}")
        yield home


@pytest.fixture
def tunings(monkeypatch):
    """The rows that each tuning learnt from."""
    from tagwright.pretrained.tuner import Tuner

    seen, tune = [], Tuner.tune

    def spy(self, start, epochs, *others):
        seen.append(set(np.concatenate(epochs).tolist()))
        return tune(self, start, epochs, *others)

    monkeypatch.setattr(Tuner, "tune", spy)
    return seen


def noise(n_rows):
    chance = np.random.default_rng(0)
    texts = [" ".join(chance.choice(WORDS, 6)) for _ in range(n_rows)]
    return {"texts": texts, "labels": chance.random((n_rows, 4)) < 0.3, "label_names": [*"abcd"]}


@pytest.mark.parametrize("algorithm", ["bilas", "tmlc", "auto"])
def test_a_tuned_version_answers_explains_and_survives_its_bundle(algorithm, tmp_path):
    stages = []
    tagger = tagwright.train(
        **ROWS, **TUNED, algorithm=algorithm, progress=lambda *step: stages.append(step)
    )
    assert "tuning" in dict(stages)
    assert (np.diff([fraction for _, fraction in stages]) > -1e-9).all()
    assert tagger.info.fine_tune
    tagger.save(tmp_path / "tuned.zip")
    asked = {"texts": ["the parcel never arrived"], "explain": True}
    (answer,) = tagger.predict(**asked).predictions
    assert answer.labels == ["shipping"]
    assert answer.explanation["shipping"].words
    assert answer.familiarity is not None
    del tagger
    assert tagwright.load(tmp_path / "tuned.zip").predict(**asked).predictions == [answer]


@pytest.mark.parametrize(("n_rows", "n_folds"), [(100, 3), (2000, 2), (3500, 1)])
def test_few_folds_are_tuned_and_the_last_tuning_takes_the_rest(tunings, n_rows, n_folds):
    tagger = tagwright.train(**noise(n_rows), **TUNED)
    *trials, last = tunings
    everything = set(range(n_rows))
    assert len(trials) == n_folds
    held = set().union(*(everything - each for each in trials))
    assert held == set(tagger.fitted.history.held.rows.tolist())
    assert trials[-1] | last == everything


def test_an_audit_holds_every_row_out(tunings):
    tagger = tagwright.train(**noise(100), **TUNED, audit=True)
    assert len(tagger.fitted.history.held.rows) == 100
    assert not set.intersection(*tunings[:-1])


def test_a_real_model_learns_noise_by_heart_and_its_report_is_not_fooled():
    rows = noise(80)
    tagger = tagwright.train(**rows, encoder="english", fine_tune=True)
    _, odds = tagger.network.read(rows["texts"])
    assert ((odds > 0) == rows["labels"]).mean() > 0.85
    assert np.mean([label.auc for label in tagger.info.report.labels.values()]) < 0.62


def test_the_same_seed_gives_the_same_weights_and_another_seed_others():
    def checksum(seed):
        return tagwright.train(**ROWS, **TUNED, seed=seed).info.encoder_details.tuned

    assert checksum(0) == checksum(0) != checksum(1)


def test_what_an_unknown_label_holds_changes_nothing(home):
    from tagwright.pretrained.tuner import Tuner, seeded

    entry, rows = Entry("tiny", str(home / "tiny")), noise(40)
    files, positions = fetch(entry), np.arange(40)
    windows = list(map(start(entry, files).windows.of, rows["texts"]))
    known = np.random.default_rng(1).random((40, 4)) < 0.7

    def tuned(truth):
        with seeded(0, 1):
            tuner = Tuner(files, windows, lambda own: (truth[own], known[own]))
            first = tuner.start(windows[:4], positions)
            return tuner.tune(first, [positions], np.random.default_rng(0), lambda _: None).checksum

    truth = rows["labels"]
    assert tuned(truth) == tuned(truth ^ ~known) != tuned(truth ^ known)


def test_several_long_and_empty_texts_make_one_row():
    records = [
        {"subject": text if row % 2 else None, "body": f"{text} " * 6 * (row % 3), "age": row % 7}
        for row, text in enumerate(ROWS["texts"])
    ]
    tagger = tagwright.train(records=records, labels=ROWS["labels"], **TUNED)
    assert len(tagger.columns.text) == 2
    together = tagger.predict(records=records[:9]).predictions
    assert together == [tagger.predict(records=[one]).predictions[0] for one in records[:9]]


def test_too_few_rows_get_the_frozen_encoder_and_a_warning():
    info = tagwright.train(**noise(30), **TUNED).info
    assert (info.fine_tune, info.encoder_details.tuned) == (False, None)
    assert any("was not tuned" in warning for warning in info.warnings)


@pytest.mark.parametrize("n_rows", [30, 100])
def test_an_export_is_refused_even_before_there_are_rows_to_tune_on(n_rows):
    with pytest.raises(EncoderError, match=r"cannot be tuned.*ONNX export"):
        tagwright.train(**noise(n_rows), encoder="export", fine_tune=True)


def test_a_bundle_cannot_pass_other_weights_off_as_a_loaded_versions():
    fitted = tagwright.train(**ROWS, **TUNED).fitted
    tuned = fitted.tuned
    for other in (TunedWeights(tuned.layers, tuned.head, tuned.biases + 1), None):
        with pytest.raises(ValueError, match="not the ones that it names"):
            msgspec.structs.replace(fitted, tuned=other)
