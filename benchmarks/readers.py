"""Speed and memory of the file readers, beside the libraries that users would otherwise call.

python -m benchmarks.readers [--rows 10000] [--skip-imdb]

Every reading runs in a fresh process, after one small file has loaded the code that it needs.
"""

import argparse
import multiprocessing
import re
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import data_folder, print_table

N_FEATURES, N_LABELS = 100, 14
REPEATS = 5


class Cost(NamedTuple):
    seconds: float
    added_mb: float
    peak_mb: float


def write_files(folder: Path, n_rows: int) -> dict[str, Path]:
    rng = np.random.default_rng(0)
    names = [f"x{i}" for i in range(N_FEATURES)] + [f"y{i}" for i in range(N_LABELS)]
    types = ["numeric"] * N_FEATURES + ["{0,1}"] * N_LABELS
    attributes = "".join(f"@attribute {n} {t}\n" for n, t in zip(names, types, strict=True))
    arff_header = f"@relation 'random: -C -{N_LABELS}'\n{attributes}@data"
    values = np.c_[rng.normal(size=(n_rows, N_FEATURES)), rng.random((n_rows, N_LABELS)) < 0.3]
    formats = ["%.6f"] * N_FEATURES + ["%d"] * N_LABELS

    paths = {
        "CSV": folder / f"{n_rows}.csv",
        "dense ARFF": folder / f"{n_rows}.arff",
        "sparse ARFF": folder / f"{n_rows}-sparse.arff",
    }
    np.savetxt(paths["CSV"], values, formats, ",", header=",".join(names), comments="")
    np.savetxt(paths["dense ARFF"], values, formats, ",", header=arff_header, comments="")
    with paths["sparse ARFF"].open("w") as file:
        print(arff_header, file=file)
        for row in values:
            entries = (f"{i} {row[i]:g}" for i in np.flatnonzero(row >= 1))
            print("{" + ",".join(entries) + "}", file=file)
    return paths


def read(reader: str, path: Path) -> None:
    if reader == "pyarrow":
        from pyarrow import csv

        csv.read_csv(path)
    elif reader == "liac-arff":
        import arff

        with path.open() as file:
            form = arff.LOD if "sparse" in path.name else arff.DENSE
            arff.load(file, encode_nominal=True, return_type=form)
    else:
        from tagwright.readers import read_file
        from tagwright.schemas.datasets import ReadOptions

        labels = f"last:{N_LABELS}" if path.suffix == ".csv" else None
        read_file(path, ReadOptions(label_columns=labels))


def peak_mb() -> float:
    """Linux's high-water mark, which unlike `ru_maxrss` is not inherited from the parent."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1.024e-3


def measure_here(reader: str, path: Path, warm_up: Path, repeats: int) -> Cost:
    read(reader, warm_up)
    before, times, peaks = peak_mb(), [], []
    for _ in range(repeats):
        start = time.perf_counter()
        read(reader, path)
        times.append(time.perf_counter() - start)
        peaks.append(peak_mb())
    return Cost(min(times), peaks[0] - before, peaks[0])


def measure(reader: str, path: Path, warm_up: Path, repeats: int = REPEATS) -> Cost:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure_here, reader, path, warm_up, repeats).result()


def results(folder: Path, n_rows: int, imdb: bool) -> Iterator[tuple[str, str, str, str]]:
    tiny, small, large = (write_files(folder, n) for n in (20, n_rows, 10 * n_rows))
    for kind in large:
        name = f"{kind}, {10 * n_rows:,} rows"
        few, ours = (measure("tagwright", files[kind], tiny[kind]) for files in (small, large))
        if kind == "CSV":
            peer = measure("pyarrow", large[kind], tiny[kind]).seconds
            ratio, target = f"{ours.seconds / peer:.2f}× pyarrow's time", "at most 2×"
        else:
            peer = measure("liac-arff", large[kind], tiny[kind], 2).seconds
            ratio = f"{peer / ours.seconds:.1f}× as fast as liac-arff"
            target = "at least 3×" if kind == "dense ARFF" else "none"
        yield name, f"{ours.seconds:.3f} s; the peer {peer:.3f} s", ratio, target
        yield (
            f"{kind}, time for ten times the rows",
            f"{few.seconds:.3f} s to {ours.seconds:.3f} s",
            f"{ours.seconds / few.seconds:.1f}×",
            "at most 12×",
        )
        yield (
            f"{kind}, added memory for ten times the rows",
            f"{few.added_mb:.0f} MB to {ours.added_mb:.0f} MB",
            f"{ours.added_mb / few.added_mb:.1f}×" if few.added_mb else "too small to tell",
            "at most 12×",
        )
    if imdb:
        path = data_folder() / "files" / "meka" / "Imdb.arff.bz2"
        cost = measure("tagwright", path, tiny["sparse ARFF"], 1)
        peak = f"{cost.peak_mb:.0f} MB for the whole process"
        yield path.name, f"{cost.seconds:.1f} s", peak, "under 500 MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000, help="rows of the smaller files")
    parser.add_argument("--skip-imdb", action="store_true", help="run without TAGWRIGHT_DATA")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = results(Path(folder), arguments.rows, not arguments.skip_imdb)
        print_table(["Reading", "Measured", "Result", "Target"], rows)


if __name__ == "__main__":
    main()
