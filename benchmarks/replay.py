"""Dated rows sent to a real server period by period, with a simulated reviewer.

The policy is `precision: 0.9` and `spot_check: 0.1`. A period comes in a few batches, and after
each the reviewer answers a quarter as many rows from the true labels. A row counts as it was first
answered. With `--batches 1`, no period gains from its own checks. The best cut in hindsight is
each period's own, over every probability of the same replies. The throughput needs wrk.

    python -m benchmarks.replay
"""

import argparse
import json
import math
import re
import statistics
import subprocess
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmarks.harness import print_table
from benchmarks.labelled import text_records
from tagwright.service import spot_checks
from tests.support.server import Server, running_server

PRECISION, SPOT_CHECK, REVIEWED = 0.9, 0.1, 0.25
POLICY = {"precision": PRECISION, "review": True, "spot_check": SPOT_CHECK}
MOST_ROWS, BANKING_ROWS = 1000, 500
TIB_SUBJECTS, TIB_YEARS = 50, range(2006, 2024)

Period = list[dict]


def arxiv() -> list[Period]:
    halves = defaultdict(list)
    for row in text_records("arxiv"):
        halves[row["date"][:7], row["date"][8:10] > "15"].append(row)
    return [halves[half] for half in sorted(halves)]


def tib() -> list[Period]:
    """The first period, which is only trained on, has the latest rows before `TIB_YEARS`."""
    rows = text_records("tib-train") + text_records("tib-dev")
    counts = Counter(label for row in rows for label in row["labels"])
    commonest, years = dict(counts.most_common(TIB_SUBJECTS)), defaultdict(list)
    for position in np.random.default_rng(0).permutation(len(rows)):
        row = rows[position]
        if row["year"] and (labels := [label for label in row["labels"] if label in commonest]):
            years[int(row["year"])].append(row | {"labels": labels})
    earlier = [row for year in sorted(years) if year < TIB_YEARS[0] for row in years[year]]
    return [earlier[-MOST_ROWS:], *(years[year][:MOST_ROWS] for year in TIB_YEARS)]


@dataclass
class Replay:
    server: Server
    truth: dict[str, list[str]] = field(default_factory=dict)
    given: list[list[dict[str, bool]]] = field(default_factory=list)
    """By period and row, whether each label that was given is right."""
    recalls: list[tuple[float, float]] = field(default_factory=list)
    """By period: the recall, and that of the best cut in hindsight."""
    by_label: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))

    def send(self, method: str, path: str, **body: object) -> dict:
        reply = self.server.http.request(method, path, json=body or None)
        return reply.raise_for_status().json()

    def run(self, periods: list[Period], n_batches: int, retrain_every: int) -> None:
        first = periods[0]
        self.server.train(texts=[r["text"] for r in first], labels=[r["labels"] for r in first])
        self.send("PATCH", "/models/default/policy", **POLICY)
        for number, period in enumerate(periods[1:], 1):
            answers, size = [], math.ceil(len(period) / n_batches)
            for batch in (period[start : start + size] for start in range(0, len(period), size)):
                self.measure_by_label(batch)
                answers += self.predict(batch)
                self.review(round(REVIEWED * len(batch)))
            self.measure(answers)
            if number % retrain_every == 0 and number < len(periods) - 1:
                job = self.server.finish(self.server.http.post("/models/default/retrain", json={}))
                assert job["status"] == "succeeded", job

    def predict(self, period: Period, **options: object) -> list[dict]:
        self.truth |= {str(row["id"]): row["labels"] for row in period}
        rows = {"texts": [row["text"] for row in period], "ids": [str(r["id"]) for r in period]}
        return self.send("POST", "/predict", **rows, **options)["predictions"]

    def measure_by_label(self, batch: Period) -> None:
        for each in self.predict(batch, precision=PRECISION, precision_by="label", record=False):
            for label in each["labels"]:
                self.by_label[label].append(label in self.truth[each["id"]])

    def measure(self, answers: list[dict]) -> None:
        given = [{one: one in self.truth[row["id"]] for one in row["labels"]} for row in answers]
        self.given.append(given)
        scored = [
            (-probability, label in self.truth[row["id"]])
            for row in answers
            for label, probability in row["probabilities"].items()
        ]
        hits = np.cumsum([right for _, right in sorted(scored)])
        best = hits[hits >= PRECISION * np.arange(1, len(hits) + 1)].max(initial=0)
        n_true = sum(len(self.truth[row["id"]]) for row in answers)
        self.recalls.append((sum(sum(row.values()) for row in given) / n_true, best / n_true))

    def review(self, n_rows: int) -> dict:
        """Returns `/quality` afterwards."""
        rows = self.send("POST", "/models/default/queue/next", limit=n_rows)["rows"]
        ids = [row["id"] for row in rows]
        labels = [self.truth[row_id] for row_id in ids]
        self.send("POST", "/models/default/feedback", ids=ids, labels=labels)
        return self.send("GET", "/models/default/quality")

    def checks_until_short(self, rows: Period) -> str:
        """The label that is given most stops applying to the rows that had it."""
        before = self.send("GET", "/models/default/quality")
        if before["verdict"] == "short":
            return "short already"
        if not any(self.given[-1]):
            return "no label is given"
        changed = next(iter(before["labels"]))
        self.predict([r | {"labels": [x for x in r["labels"] if x != changed]} for r in rows])
        for n_checks in range(5, round(SPOT_CHECK * len(rows)), 5):
            if self.review(5)["verdict"] == "short":
                return str(n_checks)
        return f"not in {n_checks}"

    def summary(self) -> list[object]:
        precisions = [_precision(period) for period in self.given if any(period)]
        recall, best = np.mean(self.recalls, axis=0)
        often = [np.mean(right) for right in self.by_label.values() if len(right) >= 30]
        return [
            f"{sum(each < PRECISION for each in precisions)} of {len(precisions)}",
            len(self.given) - len(precisions),
            f"{min(precisions, default=math.nan):.3f}",
            f"{_precision([row for period in self.given for row in period]):.3f}",
            f"{recall:.3f}",
            f"{recall / best:.0%}",
            f"{sum(each < PRECISION for each in often)} of {len(often)}",
        ]


def _precision(rows: list[dict[str, bool]]) -> float:
    return float(np.mean([right for row in rows for right in row.values()]))


def coverage(given: list[list[dict[str, bool]]], answered: list[float], n_runs: int) -> float:
    """Of the interval, with new draws from the replay's answers and the queue's order.

    After each period the reviewer answers as many checks as `answered` times its draws.
    """
    truth, n_covered = _precision([row for period in given for row in period]), 0
    for seed in range(n_runs):
        generator, strata, waiting, checks = np.random.default_rng(seed), {}, [], []
        for number, (period, share) in enumerate(zip(given, answered, strict=True)):
            drawn = np.flatnonzero(generator.random(len(period)) < SPOT_CHECK)
            strata[number] = spot_checks.Stratum(len(drawn), SPOT_CHECK)
            waiting = sorted(waiting + [(generator.random(), number, row) for row in drawn])
            for _, stratum, row in waiting[: round(share * len(drawn))]:
                checks.append(spot_checks.Check(stratum, len(checks), given[stratum][row]))
            del waiting[: round(share * len(drawn))]
        low, high = spot_checks.precision(spot_checks.weigh(strata, checks)).interval
        n_covered += low <= truth <= high
    return n_covered / n_runs


def replay(name: str, options: argparse.Namespace) -> tuple[list[object], list[object]]:
    periods = {"arxiv": arxiv, "tib": tib}[name]()[: options.periods]
    with tempfile.TemporaryDirectory() as folder, running_server(Path(folder)) as server:
        run = Replay(server)
        run.run(periods, options.batches, options.retrain_every)
        # The last period's rows are made new inputs, so that only a label's meaning changes.
        again = [
            row | {"id": f"{row['id']}-{copy}", "text": f"{row['text']} {copy}"}
            for copy in range(1500 // len(periods[-1]) + 1)
            for row in periods[-1]
        ]
        until_short = run.checks_until_short(again)
    n_periods = len(run.given)
    tiring = [1.0 if period < n_periods / 4 else 0.1 for period in range(n_periods)]
    patterns = ([1.0] * n_periods, [0.15] * n_periods, tiring)
    covered = [f"{coverage(run.given, each, options.runs):.1%}" for each in patterns]
    return [name, *run.summary()], [name, *covered, until_short]


def throughput(seconds: int, rounds: int) -> list[object]:
    """One row a request, each with other inputs. The two policies take turns.

    The first burst of unsure rows waits for a lull, so it is stored between the turns.
    """
    rows, rates = text_records("banking")[:BANKING_ROWS], defaultdict(list)
    texts = ",".join(f"[==[{json.dumps(row['text'])[:-1]}]==]" for row in text_records("banking"))
    with tempfile.TemporaryDirectory() as folder, running_server(Path(folder)) as server:
        server.train(texts=[row["text"] for row in rows], labels=[row["labels"] for row in rows])
        script = Path(folder) / "post.lua"
        script.write_text(
            f"local texts = {{{texts}}}\nmath.randomseed(os.time())\n"
            "request = function() return wrk.format('POST', nil, nil, '{\"texts\": [' .. "
            "texts[math.random(#texts)] .. ' ' .. math.random(1e9) .. '\"]}') end\n"
        )
        command = ["wrk", "-t1", "-c16", f"-d{seconds}s", "-s", script, f"{server.url}/predict"]
        for review in [False, True] * rounds:
            policy = {"precision": PRECISION, "review": review}
            server.http.patch("/models/default/policy", json=policy).raise_for_status()
            output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            assert "Non-2xx" not in output, output
            rates[review].append(float(re.findall(r"Requests/sec:\s+([\d.]+)", output)[0]))
    off, on = statistics.median(rates[False]), statistics.median(rates[True])
    return [f"{off:,.0f}", f"{on:,.0f}", f"{on / off:.0%}", f"{rates[True][0] / off:.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="*", default=["arxiv", "tib"], choices=["arxiv", "tib"])
    parser.add_argument("--periods", type=int, help="with the first; all by default")
    parser.add_argument("--batches", type=int, default=4, help="in each period")
    parser.add_argument("--retrain-every", type=int, default=5, help="periods")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=5, help="of each turn; 0 for no throughput")
    options = parser.parse_args()
    with ThreadPoolExecutor(2) as threads:
        results = list(threads.map(lambda name: replay(name, options), options.sets))
    header = ["Set", "Periods short", "With no label", "Worst", "Precision", "Recall"]
    print_table([*header, "Of the best cut's", "Labels short"], [first for first, _ in results])
    header = ["Set", "Coverage: all answered", "15% answered", "All at first, then 10%"]
    print_table([*header, "Checks until `short`"], [second for _, second in results])
    if options.seconds:
        header = ["Requests a second: `review` off", "On", "Kept", "While the queue first fills"]
        print_table(header, [throughput(options.seconds, rounds=6)])


if __name__ == "__main__":
    main()
