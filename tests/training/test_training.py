import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array
from sklearn.preprocessing import MinMaxScaler

from tagwright import BiLAS, train
from tagwright.errors import InvalidInputError
from tagwright.readers import read_inline
from tagwright.schemas.spec import TrainSpec
from tagwright.training import check_trainable, demo_dataset, evaluate, fit_tagger
from tagwright.training.holdout.stacking import fit_calibrator
from tests.support.problems import QUIRKS, learnable, quirky, tags_of

every_algorithm = pytest.mark.parametrize("algorithm", ["bilas", "tmlc", "auto"])


def fit(X, Y, algorithm="bilas", **fields):
    if algorithm == "auto":
        fields.setdefault("params", {"effort": "low"})
    names = [f"l{label}" for label in range(Y.shape[1])]
    return train(features=X, labels=Y, label_names=names, algorithm=algorithm, **fields)


def table(tagger, X, field="probabilities"):
    return np.array(
        [list(getattr(row, field).values()) for row in tagger.predict(features=X).predictions]
    )


@every_algorithm
@pytest.mark.parametrize("quirk", [*QUIRKS[:-1], "one label", "constant feature"])
def test_degenerate_data_trains_to_finite_scores_and_valid_json(algorithm, quirk):
    X, Y = quirky(quirk, 0)
    Y = Y[:, :1] if quirk == "one label" else Y
    if quirk == "constant feature":
        X[:, 0] = 7
    tagger = fit(X, Y, algorithm)
    assert table(tagger, X, "gamma").shape == Y.shape
    assert np.isfinite([table(tagger, X), table(tagger, X, "gamma")]).all()
    json.dumps(tagger.info.model_dump(), allow_nan=False)


@every_algorithm
def test_constant_labels_are_named_and_predicted_as_they_were(algorithm):
    X, Y = quirky("constant labels", 0)
    tagger = fit(X, Y, algorithm, optimize="macro_f1")
    warnings = " ".join(tagger.info.warnings)
    assert "No row has these labels, so nothing is learnt of them: 'l0'" in warnings
    assert "Every row has these labels, so nothing is learnt of them: 'l1'" in warnings
    assert tagger.info.report.labels["l0"].auc is None
    assert all(
        "l1" in r.labels and "l0" not in r.labels for r in tagger.predict(features=X).predictions
    )


@every_algorithm
def test_two_rows_give_the_papers_rule_and_no_invented_metrics(algorithm):
    rows, tags = [[0.1, 2.5], [0.3, 1.0]], [["calm", "sad"], ["happy"]]
    tagger = train(features=rows, labels=tags, algorithm=algorithm)
    answer = tagger.predict(features=rows)
    assert (answer.decision, answer.predictions[0].probabilities, tagger.info.report) == (
        "gamma",
        None,
        None,
    )
    assert [sorted(row.labels) for row in answer.predictions] == tags
    assert "too few" in tagger.info.warnings[-1]
    with pytest.raises(InvalidInputError, match="too few rows"):
        tagger.predict(features=rows, decision="probability")


@every_algorithm
def test_the_units_of_a_feature_do_not_matter(algorithm):
    X, Y = learnable(80)
    wild = X * np.geomspace(1e-9, 1e9, 10)
    # A row with no group gets its fold by its values.
    plain, scaled = (fit(rows, Y, algorithm, groups=np.arange(80)) for rows in (X, wild))
    np.testing.assert_allclose(table(scaled, wild), table(plain, X), atol=1e-5)


@every_algorithm
@pytest.mark.slow
def test_memory_follows_the_non_zeros(algorithm):
    X = random_array((500, 10**6), density=5e-6, rng=0, format="csr")
    Y = learnable(500)[1]
    fit(X[:30], Y[:30], algorithm)  # compile outside the measurement
    tracemalloc.start()
    fit(X, Y, algorithm).predict(features=X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


def test_params_reach_the_papers_exact_setting():
    X, Y = learnable(100)
    tagger = fit(X, Y, params={"learner": "svm"}, scaling="minmax")
    scaled = MinMaxScaler().fit_transform(X)
    np.testing.assert_allclose(table(tagger, X, "gamma"), BiLAS().fit(scaled, Y).gamma(scaled)[0])
    assert (tagger.info.params["C"], tagger.info.budgets) == (1, {})


@pytest.mark.system
def test_the_same_seed_gives_the_same_model_in_fresh_processes():
    program = (
        "import sys, tagwright; from tests.support.problems import mixed_records\n"
        "records, tags = mixed_records(50)\n"
        "cores = int(sys.argv[1])\n"
        "t = tagwright.train(records=records, labels=tags, algorithm='auto', n_jobs=cores)\n"
        "print(t.info.model_dump_json(exclude={'training_seconds'}), t.predict(records=records))"
    )
    one, two = (subprocess.check_output([sys.executable, "-c", program, n]) for n in "12")
    assert one == two


@every_algorithm
def test_the_report_on_noise_finds_nothing(algorithm):
    generator = np.random.default_rng(0)
    X, Y = generator.random((300, 60)), generator.random((300, 6)) < 0.4
    report = fit(X, Y, algorithm).info.report
    assert report.metrics.macro_auc < 0.55
    assert report.metrics.micro_f1 < report.baseline.metrics.micro_f1 + 0.01


@every_algorithm
@pytest.mark.parametrize("rows_a_label", [2, 3])
def test_the_report_on_noise_with_rare_labels_finds_nothing(algorithm, rows_a_label):
    Y = np.tile(np.eye(30, dtype=int), (rows_a_label, 1))
    X = np.random.default_rng(0).random((len(Y), 8))
    assert fit(X, Y, algorithm).info.report.metrics.macro_auc < 0.58


@pytest.mark.parametrize("form", ["dense", "sparse", "texts", "hold-out"])
def test_copies_of_a_row_do_not_flatter_the_report(form):
    generator = np.random.default_rng(0)
    n = 2600 if form == "hold-out" else 150
    X, Y = generator.random((n, 60)), generator.random((n, 6)) < 0.4
    twice = generator.permutation(2 * n) % n
    rows = {"features": csr_array(X[twice]) if form == "sparse" else X[twice]}
    if form == "texts":
        rows = {"texts": [" ".join(f"w{x:.4f}"[3:] for x in row[:9]) for row in X[twice]]}
    info = train(**rows, labels=Y[twice], params={"C": 100, "max_candidates": 1000}).info
    assert info.report.metrics.macro_auc < 0.55
    assert not any("same features" in warning for warning in info.warnings)


@pytest.mark.parametrize(("n_kinds", "copies"), [(12, 4), (110, 8)])
def test_rows_that_keep_recurring_are_learnt_with_a_warning(n_kinds, copies):
    Y = np.eye(3, dtype=int)[np.arange(n_kinds) % 3]
    kinds = [{"product": f"p{kind}"} for kind in range(n_kinds)]
    tagger = train(records=kinds * copies, labels=tags_of(Y) * copies)
    assert [row.labels for row in tagger.predict(records=kinds).predictions] == tags_of(Y)
    assert "same features" in tagger.info.warnings[-1]


def test_labels_that_no_fold_can_learn_fall_back_on_the_papers_rule():
    X = np.random.default_rng(0).random((30, 8))
    tagger = fit(X, np.eye(30, dtype=int), "auto")
    assert tagger.info.report is None
    assert np.array_equal(table(tagger, X, "gamma").argmax(axis=1), np.arange(30))


@pytest.mark.parametrize("algorithm", ["bilas", "tmlc"])
@pytest.mark.parametrize("offset", [1990, 1e6])
def test_one_full_column_among_sparse_ones_keeps_its_signal_in_either_form(algorithm, offset):
    generator = np.random.default_rng(0)
    year = generator.integers(30, size=150)
    X = np.column_stack([np.eye(29)[generator.integers(29, size=150)], offset + year])
    Y = np.column_stack([year > 15, year < 8])
    dense, sparse = (fit(form(X), Y, algorithm) for form in (np.asarray, csr_array))
    assert dense.info.report.metrics.macro_auc > 0.75
    new = np.vstack([X[:5], 0 * X[0]])
    np.testing.assert_allclose(table(sparse, csr_array(new)), table(dense, new), atol=1e-6)


@every_algorithm
@pytest.mark.parametrize(
    "data",
    [
        {"texts": [""] * 30},
        {"features": csr_array((30, 100_000))},
        {"features": 1e37 * learnable(30)[0], "scaling": "none"},
    ],
    ids=["empty texts", "no entries", "huge"],
)
def test_features_that_say_nothing_or_are_huge_still_train(algorithm, data):
    tagger = train(labels=tags_of(learnable(30)[1]), algorithm=algorithm, **data)
    rows = {name: value for name, value in data.items() if name != "scaling"}
    assert np.isfinite(list(tagger.predict(**rows).predictions[0].probabilities.values())).all()


def test_numpy_values_serve_as_options():
    X, Y = learnable(30)
    tagger = fit(X, Y, params={"max_pairs": np.int64(1)})
    answer = tagger.predict(features=X[:2], ids=np.arange(2), max_labels=np.int64(0))
    assert [(row.id, row.labels) for row in answer.predictions] == [(0, []), (1, [])]


@pytest.mark.parametrize(
    ("objective", "commonest"),
    [("micro_f1", ["l0"]), ("example_f1", ["l0"]), ("macro_f1", ["l0", "l1"]), ("hamming", ["l0"])],
)
@pytest.mark.parametrize("n_rows", [30, 150])
def test_a_model_that_does_not_beat_the_baseline_says_so(objective, commonest, n_rows):
    Y = np.array([[1, 0]] * (n_rows * 4 // 5) + [[1, 1]] * (n_rows // 5))
    info = fit(np.ones((n_rows, 2)), Y, optimize=objective).info
    assert info.report.baseline.labels == commonest
    assert "does not beat the baseline" in info.report.warnings[0]
    assert info.report.warnings[0] in info.warnings


def test_noise_hardly_ever_passes_the_baseline():
    generator = np.random.default_rng(0)
    fits = [fit(generator.random((40, 5)), generator.random((40, 3)) < 0.4) for _ in range(20)]
    assert sum(tagger.info.report.beats_baseline for tagger in fits) <= 1


@pytest.mark.parametrize("objective", ["micro_f1", "example_f1", "macro_f1", "hamming"])
def test_a_modest_model_is_judged_by_its_own_objective(objective):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(1500, 4))
    Y = X + 2 * generator.normal(size=X.shape) > 1
    assert fit(X, Y, optimize=objective).info.warnings == []


def test_an_evaluation_that_would_mislead_says_why():
    X, Y = learnable(300)
    tagger = train(features=X[:200], labels=tags_of(Y[:200]))

    def warnings(rows, labels):
        return evaluate(tagger, read_inline(features=X[rows], labels=labels)).warnings

    new = slice(200, None)
    assert warnings(new, tags_of(Y[new])) == []
    assert "these very rows" in warnings(slice(200), tags_of(Y[:200]))[0]
    assert warnings(new, tags_of(Y[new, :2]))[-1].endswith("mistake: 'c', 'd'.")
    assert not any("baseline" in each for each in warnings(new, tags_of(Y[new], "wxyz")))


@pytest.mark.parametrize(("n_rows", "method"), [(600, "cross_validation"), (5100, "holdout")])
def test_the_report_foretells_new_rows_and_probabilities_are_calibrated(n_rows, method):
    X, Y = learnable(n_rows + 3000)
    tagger = fit(X[:n_rows], Y[:n_rows], params={"max_candidates": 300})
    new = read_inline(features=X[n_rows:], labels=Y[n_rows:], label_names=tagger.info.labels)
    report, fresh = tagger.info.report, evaluate(tagger, new)
    assert (report.method, tagger.info.budgets) == (method, {"max_candidates": 300})
    assert fresh.metrics.micro_f1 == pytest.approx(report.metrics.micro_f1, abs=0.03)
    assert fresh.metrics.micro_f1 > fresh.baseline.metrics.micro_f1 + 0.2
    assert fresh.metrics.calibration_error < 0.04


def test_each_objective_is_served_best_by_its_own_cuts():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(5000, 6))
    Y = X + generator.normal(size=X.shape) > np.linspace(0, 3, 6)
    new = read_inline(features=X[800:], labels=Y[800:], label_names=[f"l{i}" for i in range(6)])
    micro, macro, hamming, example = (
        evaluate(fit(X[:800], Y[:800], optimize=objective), new).metrics
        for objective in ("micro_f1", "macro_f1", "hamming", "example_f1")
    )
    assert micro.micro_f1 > hamming.micro_f1
    assert macro.macro_f1 > micro.macro_f1
    assert hamming.hamming_loss < micro.hamming_loss
    assert example.example_f1 > macro.example_f1


def test_evaluation_matches_labels_by_name_and_counts_the_unseen():
    X, Y = learnable(100)
    tagger = train(features=X, labels=tags_of(Y))
    plain = evaluate(tagger, read_inline(features=X, labels=tags_of(Y)))
    renamed = np.column_stack([Y[:, ::-1], np.arange(100) < 3])
    other = evaluate(tagger, read_inline(features=X, labels=renamed, label_names=list("DCBAx")))
    assert (other.metrics, other.unseen_labels) == (plain.metrics, {"x": 3})
    assert "'x'" in other.warnings[-1]


def test_a_member_that_does_not_help_is_dropped_but_never_the_first():
    generator = np.random.default_rng(0)
    truth = generator.random((2000, 5)) < 0.3
    noise = generator.normal(size=(3, 2000, 5, 1))
    signals = [noise[0], noise[1], noise[2] + truth[..., None]]
    assert fit_calibrator(signals, truth, np.ones_like(truth), truth.sum(axis=0), 2000, 0)[1] == [
        0,
        2,
    ]


def test_auto_reports_each_member_and_keeps_to_those_asked_for():
    X, Y = learnable(150)
    info = fit(X, Y, "auto", params={"members": ["linear", "tmlc"]}).info
    assert [member.name for member in info.report.members] == ["bilas", "linear", "tmlc"]
    assert info.params["members"] == [member.name for member in info.report.members if member.kept]
    assert all(member.average_precision > 0.8 for member in info.report.members)


def test_auto_says_when_it_cannot_try_a_member_that_was_asked_for():
    X, Y = learnable(60)
    info = fit(X - 1, Y, "auto", scaling="none", params={"members": ["tmlc"]}).info
    assert "tmlc was not tried" in info.warnings[0]


@pytest.mark.parametrize("form", ["features", "sparse", "texts"])
def test_tmlc_has_the_papers_number_of_topics_for_every_kind_of_input(form):
    X = np.eye(240, 40) + np.eye(240, 40, -120)
    texts = [f"word{row:03}" for row in range(len(X))]
    rows = {"features": X, "sparse": csr_array(X), "texts": texts}[form]
    options = {"algorithm": "tmlc", "params": {"fit_steps": 2}}
    tagger = train(**{form: rows}, labels=[["a"], ["b"]] * 120, **options)
    assert tagger.info.params["n_topics"] == 50


def test_tmlc_searches_only_the_parameters_that_are_not_given():
    given = {"search": True, "label_coupling": 0.02, "sign_consistency": 0.03, "fit_steps": 20}
    params = fit(*learnable(60), "tmlc", params=given).info.params
    assert given.items() <= params.items()
    assert (params["topic_sparsity"], params["sample_sparsity"]) != (0.1, 0.1)


def test_progress_names_its_stages_and_never_falls():
    seen = []
    fit_tagger(demo_dataset(), TrainSpec(), progress=lambda *each: seen.append(each))
    stages, fractions = zip(*seen, strict=True)
    assert list(dict.fromkeys(stages)) == ["preparing", "validating", "calibrating", "fitting"]
    assert np.diff(fractions).min() > -1e-12
    assert fractions[-1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("rows", "fields", "cause"),
    [
        ([[1.0]], {}, "at least 2 rows"),
        ([[1.0], [-1.0]], {"algorithm": "tmlc", "scaling": "none"}, "negative"),
        ([[1.0], [-1.0]], {"algorithm": "tmlc", "scaling": "standard"}, "negative"),
        ([[1.0], [-1.0]], {"scaling": "tfidf"}, "for counts"),
        ([[1.0], [2.0]], {"params": {"lerner": "svm"}}, "Did you mean 'learner'"),
    ],
)
def test_what_cannot_train_is_refused_with_the_cause(rows, fields, cause):
    with pytest.raises(InvalidInputError, match=cause):
        train(features=rows, labels=[["a"], ["b"]][: len(rows)], **fields)


def test_a_fit_that_memory_cannot_hold_is_refused_with_the_setting_that_helps():
    X, Y = learnable(40_000, d=2)
    dataset = read_inline(features=X, labels=Y, label_names=list("abcd"))
    check_trainable(dataset, TrainSpec(), memory_limit=4 * 2**30)
    with pytest.raises(InvalidInputError, match=r"needs about [\d,]+ MiB.*max_candidates"):
        check_trainable(dataset, TrainSpec(params={"max_candidates": None}), memory_limit=4 * 2**30)
