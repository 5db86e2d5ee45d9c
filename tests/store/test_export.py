"""A bundle leaves the store whole, or not at all."""

import io
import random
import shutil
import zipfile
from hashlib import sha256
from pathlib import Path

import pytest
from sqlalchemy import select, update

from tagwright import load
from tagwright.errors import BundleError, UnavailableError
from tagwright.store.database.tables import versions
from tagwright.store.files.names import bundle_key
from tests.support.files import zipped
from tests.support.replies import add_version, refusal
from tests.support.stores import open_store, put


def sound_zips_of_wrong_entries(bundle):
    """Each entry lost, as by damage to the directory, or changed before it was zipped again."""
    with zipfile.ZipFile(io.BytesIO(bundle)) as whole:
        entries = {name: whole.read(name) for name in whole.namelist()}
    for name, content in entries.items():
        yield zipped({other: entries[other] for other in entries if other != name})
        yield zipped(entries | {name: content + b"!"})
    for part in (b'"info":{', b'"model":{'):
        manifest = entries["manifest.json"].replace(part, part + b" ", 1)
        yield zipped(entries | {"manifest.json": manifest})


def test_swapped_bundles_neither_load_nor_leave(store, songs_bundle, odd_bundle, tmp_path):
    for content in (songs_bundle, odd_bundle):
        (tmp_path / "bundle.zip").write_bytes(content)
        store.bundles.import_file("songs", tmp_path / "bundle.zip")
    _, bundle_id = store.models.bundle_id("songs", 1)
    put(store, bundle_key(bundle_id), odd_bundle)
    with pytest.raises(BundleError, match="checksum"):
        store.bundles.load(bundle_id)
    with pytest.raises(UnavailableError, match="checksum"):
        store.bundles.export(bundle_id)
    put(store, bundle_key(bundle_id), songs_bundle)
    assert store.bundles.load(bundle_id).info.labels == ["calm", "happy", "sad"]


def test_an_upgrade_takes_the_checksum_of_each_bundle_that_is_there(tmp_path):
    folder = shutil.copytree(
        Path(__file__).parents[1] / "fixtures/releases/0.1.0/store", tmp_path / "store"
    )
    missing, *present = sorted(folder.glob("bundles/*"))
    missing.unlink()
    with open_store({"store": folder}) as store, store.database.read() as connection:
        found = dict(connection.execute(select(versions.c["bundle_id", "checksum"])).all())
    expected = {path.stem: sha256(path.read_bytes()).hexdigest() for path in present}
    assert present
    assert found == expected | {missing.stem: None}


def test_whatever_is_exported_with_no_checksum_loads(store, songs_bundle, tmp_path):
    path = tmp_path / "bundle.zip"
    path.write_bytes(songs_bundle)
    store.bundles.import_file("songs", path)
    _, bundle_id = store.models.bundle_id("songs", 1)
    size, chunks = store.bundles.export(bundle_id)
    assert (size, b"".join(chunks)) == (len(songs_bundle), songs_bundle)

    with store.database.write() as connection:
        connection.execute(update(versions).values(checksum=None))
    damaged = [b"", songs_bundle[:-1], songs_bundle[: size // 2], bytes(size)]
    damaged += sound_zips_of_wrong_entries(songs_bundle)
    # No checksum covers the directory at the end, so each byte of its last entry is tried.
    last_entry = range(songs_bundle.rindex(b"PK\x01\x02"), size)
    for position in [*random.Random(0).sample(range(size), 60), *last_entry]:
        flipped = bytearray(songs_bundle)
        flipped[position] ^= 0xFF
        damaged.append(bytes(flipped))
    refused = 0
    for content in damaged:
        put(store, bundle_key(bundle_id), content)
        try:
            path.write_bytes(b"".join(store.bundles.export(bundle_id)[1]))
        except UnavailableError:
            refused += 1
        else:  # The byte was one that means nothing, such as a date.
            load(path)
    assert refused > len(damaged) / 2


@pytest.mark.parametrize("keep", [0, -100, "no-file"])
def test_the_route_names_the_damaged_file(server, songs_bundle, keep):
    model, before = f"damaged{keep}", set(server.store.glob("bundles/*"))
    add_version(server, model, songs_bundle)
    added = set(server.store.glob("bundles/*")) - before
    [file] = [one for one in added if one.read_bytes() == songs_bundle]
    if keep == "no-file":
        file.unlink()
    else:
        file.write_bytes(songs_bundle[:keep])
    reply = server.http.get(f"/models/{model}/versions/1/bundle")
    assert file.name in refusal(reply, 503, "version_unavailable")
    assert server.http.delete(f"/models/{model}?force=true").is_success
