"""`tagwright predict`: a file of any length in, its labels out."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from tagwright.cli.journal import Journal, journal_at
from tagwright.cli.options import Choices, Layout, Model, Service, Version, given, readable
from tagwright.cli.terminal import console, note
from tagwright.cli.writers import Output
from tagwright.errors import ResponseError

if TYPE_CHECKING:
    from tagwright.schemas.models import VersionInfo


def predict(
    file: Annotated[Path, Argument(metavar="FILE", help="Rows with the model's columns.")],
    service: Service,
    choices: Choices,
    layout: Layout,
    model: Model = "default",
    version: Version = "production",
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="Such as out.csv, out.jsonl.gz or out.parquet."),
    ] = None,
    scores: Annotated[bool, Option("--scores", help="Add a column for each score.")] = False,
    max_scores: Annotated[int | None, Option(help="Score only a row's best labels.")] = None,
    id_column: Annotated[
        str | None, Option(help="The column to copy to the output.", show_default="id")
    ] = None,
    bad_rows: Annotated[
        Path | None, Option(help="Go on past rows that cannot be read, and list them in this file.")
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Finish a run that stopped, with the version that began it.")
    ] = False,
    record: Annotated[
        bool, Option("--record", help="Count the rows as traffic, and queue them for review.")
    ] = False,
) -> None:
    """Label every row of a file. Standard output gets CSV, or JSON Lines with --json."""
    from tagwright.cli.backfill import Backfill
    from tagwright.schemas.datasets import ReadOptions
    from tagwright.schemas.prediction import PredictOptions

    target = Output.named(output, flag="--output", json_lines=service.as_json)
    aside = Output.named(bad_rows, flag="--bad-rows") if bad_rows else None
    _check_paths(file, target, aside)
    if resume and not target.is_file:
        raise BadParameter("It needs a file as --output.", param_hint="--resume")
    reading = ReadOptions.parse(given(layout))
    has_scores = scores or target.is_json
    options = given(choices) | {"max_scores": max_scores if has_scores else 0, "record": record}
    PredictOptions.parse(options)

    screen = console(stderr=True)
    screen.quiet = not target.is_file  # A spinner would be drawn over the rows.
    with ExitStack() as stack:
        path = stack.enter_context(readable(file))
        info = service.client.version(model, version)
        journal = None
        if target.is_file:
            journal = stack.enter_context(journal_at(target.beside(".progress")))
            if not version.isdecimal():
                info = _version_to_use(service, info, journal, resume=resume)
        backfill = Backfill(service.client, info, options, journal)
        status = stack.enter_context(screen.status("Predicting"))
        for done in backfill.run(path, reading, id_column, target, aside):
            status.update(f"Predicting: {done:,} rows done")
    backfill.sum_up(aside)


def _check_paths(file: Path, target: Output, aside: Output | None) -> None:
    if aside and aside.path is None and target.path is None:
        raise BadParameter("The labels go to standard output already.", param_hint="--bad-rows")
    taken = [file.resolve()]
    for flag, output in (("--output", target), ("--bad-rows", aside)):
        if output and output.is_file:
            written = [output.beside(suffix) for suffix in ("", ".part", ".progress")]
            if any(_is_same(one, other) for one in written for other in taken):
                raise BadParameter("It would replace a file that is in use.", param_hint=flag)
            taken += written


def _is_same(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one == other


def _version_to_use(
    service: Service, current: "VersionInfo", journal: Journal, *, resume: bool
) -> "VersionInfo":
    """One version labels a whole file: the alias's, or the one that an earlier run began with."""
    from tagwright.cli.backfill import origin_of

    began = journal.origin()
    if began is None or began.model != current.model or began == origin_of(current):
        return current
    if resume:
        try:
            earlier = service.client.version(began.model, began.version)
            if origin_of(earlier) == began:
                note(f"Going on with version {began.version}, though the alias has moved.")
                return earlier
        except ResponseError as error:
            if error.status != 404:
                raise
    cause = "is gone" if resume else "no longer has the alias"
    note(f"The earlier run's version, {began.version}, {cause}, so this one starts from the top.")
    return current
