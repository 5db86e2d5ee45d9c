"""What named keys cost a one-row /predict, and how soon a deleted one fails on another replica.

It needs wrk and PostgreSQL, and takes about a minute:

    python -m benchmarks.keys
"""

import argparse
import statistics
import tempfile
import time
import timeit
from contextlib import closing
from pathlib import Path

import tagwright
from benchmarks.harness import print_table
from benchmarks.load import requests_a_second
from tagwright.runtime.keyring import Keyring
from tagwright.schemas.keys import KeyRequest
from tagwright.service.access import OPERATOR, Call, Role
from tagwright.service.keys import create_key, delete_key
from tagwright.settings import Settings
from tagwright.store import Store
from tests.support.backends import Postgres
from tests.support.replies import ROW
from tests.support.server import Server, eventually, running_server, songs

BODY = {"model": "songs", "features": [ROW]}
WANTED = KeyRequest(name="shop", role="predict", models=["songs"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keys", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, Postgres() as postgres:
        folder = Path(name)
        tagwright.train(**songs()).save(folder / "songs.zip")
        keyless, keyed = (
            {"database_url": postgres.create_database(), "store": folder / each} for each in "ab"
        )
        with Store.open(Settings(**keyless)) as store:
            store.bundles.import_file("songs", folder / "songs.zip")
        with Store.open(Settings(**keyed)) as store:
            store.bundles.import_file("songs", folder / "songs.zip")
            call = Call(store, Settings(**keyed), OPERATOR)
            key = [create_key(call, WANTED).key for _ in range(options.keys)][-1]
            with (
                running_server(folder, embedded_worker=False, **keyless) as without_keys,
                running_server(folder, embedded_worker=False, **keyed) as with_keys,
            ):
                rates = _rates({without_keys: "none", with_keys: key}, options.rounds)
                delays = [_until_refused(call, with_keys) for _ in range(options.rounds)]
            check = _seconds_to_check(call, key)
    ratios = [named / anonymous for anonymous, named in rates]
    anonymous, named = map(statistics.median, zip(*rates, strict=True))
    spread = f"{min(ratios):.3f} to {max(ratios):.3f}"
    rows = [
        ("Requests a second, no keys", f"{anonymous:,.0f}"),
        (f"Requests a second, one of {options.keys:,} named keys", f"{named:,.0f}"),
        (
            "Ratio: median of the rounds (range)",
            f"{statistics.median(ratios):.3f} ({spread})",
        ),
        ("One check by itself", f"{check * 1e6:.1f} µs, {check * named:.1%} of a request"),
        ("Longest that a key deleted elsewhere still worked", f"{max(delays):.2f} s"),
    ]
    print_table(["One row a request, over PostgreSQL", ""], rows)


def _rates(keys: dict[Server, str], rounds: int) -> list[list[float]]:
    """The servers take turns, so that a busy spell hits them both."""
    return [
        [requests_a_second(f"{one.url}/predict", BODY, 16, 1, key) for one, key in keys.items()]
        for _ in range(rounds)
    ]


def _until_refused(call: Call, server: Server) -> float:
    made = create_key(call, WANTED)

    def status() -> int:
        headers = {"Authorization": f"Bearer {made.key}"}
        return server.http.post("/predict", json=BODY, headers=headers).status_code

    # This returns just after a poll, so the deletion has the longest wait for the next.
    if status() != 200:
        raise RuntimeError("A new key was refused.")
    delete_key(call, made.id)
    began = time.perf_counter()
    eventually(lambda: status() == 401)
    return time.perf_counter() - began


def _seconds_to_check(call: Call, key: str) -> float:
    with closing(Keyring(call.store, call.settings)) as keyring:
        timer = timeit.Timer(lambda: keyring.caller(key.encode()).require(Role.PREDICT, "songs"))
        return min(timer.repeat(number=10_000)) / 10_000


if __name__ == "__main__":
    main()
