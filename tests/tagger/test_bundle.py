import hashlib
import io
import json
import zipfile

import numpy as np
import pytest

from tagwright import load, train
from tagwright.errors import BundleError
from tests.support.problems import learnable, mixed_records, tags_of

RECORDS, TAGS = mixed_records(60)


@pytest.fixture(scope="module", params=["bilas", "tmlc", "auto", "shortlist"])
def saved(request, tmp_path_factory):
    spec = {"shortlist": 2} if request.param == "shortlist" else {"algorithm": request.param}
    tagger = train(records=RECORDS, labels=TAGS, **spec)
    path = tmp_path_factory.mktemp("bundle") / "model.zip"
    tagger.save(path)
    return tagger, path


def rewrite(source, target, change, sign=True):
    """Copy a bundle with `change(manifest, files)` applied, and fresh checksums if `sign`."""
    with zipfile.ZipFile(source) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(files.pop("manifest.json"))
    change(manifest, files)
    if sign:
        signed = files | {name: json.dumps(manifest[name]).encode() for name in ("info", "model")}
        manifest["checksums"] = {n: hashlib.sha256(each).hexdigest() for n, each in signed.items()}
    with zipfile.ZipFile(target, "w") as archive:
        for name, content in (files | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)
    return target


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def test_a_bundle_answers_as_the_fitted_model_did(saved, tmp_path):
    tagger, path = saved
    for copy in (path, rewrite(path, tmp_path / "same.zip", lambda *_: None)):
        assert load(copy).info == tagger.info
        assert load(copy).predict(records=RECORDS) == tagger.predict(records=RECORDS)


def test_the_same_fit_gives_the_same_arrays(tmp_path):
    X, Y = learnable(40)
    checksums = []
    for name in ("a.zip", "b.zip"):
        train(features=X, labels=tags_of(Y)).save(tmp_path / name)
        with zipfile.ZipFile(tmp_path / name) as archive:
            checksums.append(json.loads(archive.read("manifest.json"))["checksums"] | {"info": ""})
    assert checksums[0] == checksums[1]


@pytest.mark.parametrize(
    ("change", "sign", "cause"),
    [
        (lambda manifest, _: manifest.update(format=99, model=3), True, "format 99.*upgrade"),
        (lambda manifest, _: manifest["info"].update(seed=9), False, "checksum"),
        (lambda _, files: files.popitem(), True, "it has no arrays/"),
        (lambda manifest, _: manifest["info"]["labels"].pop(), True, "labels differ"),
        (lambda manifest, _: manifest["info"].update(cuts={}), True, "cuts"),
        (lambda manifest, _: manifest["info"].update(algorithm="x"), True, "algorithm"),
        (lambda manifest, _: manifest["model"]["columns"].update(text=[]), True, "columns"),
        (lambda _, files: files.update({"arrays/1.npy": npy(np.array([print]))}), True, "type"),
    ],
)
def test_a_changed_bundle_is_refused_with_the_cause(saved, tmp_path, change, sign, cause):
    with pytest.raises(BundleError, match=cause):
        load(rewrite(saved[1], tmp_path / "changed.zip", change, sign))


def test_a_bundle_past_the_size_limit_is_refused(saved):
    with pytest.raises(BundleError, match="past the limit"):
        load(saved[1], max_bytes=1000)


def test_damage_anywhere_is_refused_or_harmless(saved, tmp_path):
    tagger, path = saved
    content, generator, refused = path.read_bytes(), np.random.default_rng(0), 0
    places = np.r_[generator.integers(len(content), size=20), -generator.integers(1, 2000, size=30)]
    for place in places:
        flipped = bytearray(content)
        flipped[place] ^= 0x55
        for damaged in (flipped, content[:place]):
            (tmp_path / "damaged.zip").write_bytes(damaged)
            try:
                loaded = load(tmp_path / "damaged.zip")
            except BundleError:
                refused += 1
            else:
                assert loaded.predict(records=RECORDS[:2]) == tagger.predict(records=RECORDS[:2])
    # Some bytes of a zip file mean nothing, and a bundle that is changed only there must load.
    assert len(places) < refused < 2 * len(places)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda a: a.astype(np.int64),
        lambda a: a[None],
        lambda a: np.full_like(a, -7 if a.dtype.kind == "i" else np.nan),
        lambda a: np.full_like(a, 2**31 - 1 if a.dtype.kind == "i" else np.inf),
        lambda a: a[:-1],
    ],
    ids=["type", "rank", "negative or NaN", "huge", "short"],
)
def test_no_spoilt_array_reaches_a_kernel(saved, tmp_path, spoil):
    with zipfile.ZipFile(saved[1]) as archive:
        arrays = {n: np.load(archive.open(n)) for n in archive.namelist() if n.endswith(".npy")}
    unspoilt = {name: npy(array) for name, array in arrays.items()}
    load(rewrite(saved[1], tmp_path / "same.zip", lambda _, files: files.update(unspoilt))).warm()
    accepted = 0
    for name, array in arrays.items():
        spoilt = {name: npy(spoil(array))}
        path = rewrite(saved[1], tmp_path / "spoilt.zip", lambda _, f, new=spoilt: f.update(new))
        try:
            load(path).warm()
            accepted += 1
        except BundleError:
            pass
    # Counts, row numbers and the list of a forest's roots may hold anything and stay valid.
    assert accepted <= 3
