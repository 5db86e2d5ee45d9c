"""Options that several commands share.

A dataclass is a group of options. A command that takes one has a flag for each of its fields.
"""

import csv
import inspect
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property, partial, wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from typer import BadParameter, Context, Option, Typer, confirm

from tagwright.cli.terminal import console, print_json, print_table, printable, say

if TYPE_CHECKING:
    from tagwright.client import Client

Command = Callable[..., None]
_Reply = TypeVar("_Reply")

FAILED = 1
CHECK_FAILED = 4
"""The exit status of a command that ran, and found that what was required does not hold."""

Model = Annotated[str, Option("--model", "-m", help="The model's name.")]
Version = Annotated[str, Option(help="A number or an alias.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]
Wait = Annotated[bool, Option(help="Wait for the job, or only queue it.")]
Names = list[str] | None
AbsentLabels = Annotated[
    Literal["negative", "unknown"] | None,
    Option(help="What a label is on the rows of a file that never uses it."),
]

_connection = partial(Option, rich_help_panel="Connection")
_URL = _connection(envvar="TAGWRIGHT_URL", help="The address, if not http://127.0.0.1:8000.")
_KEY = _connection(envvar="TAGWRIGHT_KEY", help="A key, if the service needs one.")


@dataclass
class Service:
    """The service that a command talks to, and how its replies are printed."""

    as_json: Annotated[bool, Option("--json", help="Print JSON, for scripts.")] = False
    url: Annotated[str | None, _URL] = None
    key: Annotated[str | None, _KEY] = None

    @cached_property
    def client(self) -> "Client":
        from tagwright.client import Client

        return Client(self.url, key=self.key)

    def show(self, reply: _Reply, for_a_person: Callable[[_Reply], None]) -> None:
        if self.as_json:
            print_json(reply)
        else:
            for_a_person(reply)

    def tell(self, reply: object, sentence: str) -> None:
        self.show(reply, lambda _: say(sentence))

    def table(
        self,
        reply: object,
        plural: str,
        header: Sequence[str],
        rows: Sequence[Sequence[object]],
        total: int = 0,
    ) -> None:
        """Show a list. JSON has a bare one under `plural`, as the API does."""
        if self.as_json:
            print_json({plural: reply} if isinstance(reply, list) else reply)
            return
        print_table(header, rows, if_empty=f"There are no {plural} here.")
        if 0 < len(rows) < total:
            say(f"{len(rows):,} of {total:,} {plural}; --limit and --offset show the others.")


@dataclass
class Paging:
    limit: Annotated[int, Option(help="How many.")] = 20
    offset: Annotated[int, Option(help="How many to skip.")] = 0


@dataclass
class Ids:
    """What settles a clash of a file's ids with those of other rows."""

    id_prefix: Annotated[str | None, Option(help="Put this before each of the file's ids.")] = None
    replace: Annotated[
        bool | None, Option("--replace", help="Replace unrelated rows that have the same ids.")
    ] = None


def _reading(help: str) -> object:
    return Option(help=help, rich_help_panel="Reading the file")


def _choosing(help: str, metavar: str | None = None) -> object:
    return Option(help=help, metavar=metavar, rich_help_panel="Choosing labels")


@dataclass
class Layout:
    """The reading options of any file."""

    header: Annotated[bool | None, _reading("Whether the first row names the columns.")] = None
    delimiter: Annotated[str | None, _reading("What stands between cells.")] = None
    decimal: Annotated[str | None, _reading("The decimal mark: a point or a comma.")] = None
    encoding: Annotated[str | None, _reading("Such as utf-8 or cp1252.")] = None
    format: Annotated[str | None, _reading("The file's format, such as csv, xlsx or arff.")] = None
    sheet: Annotated[str | None, _reading("The sheet of a workbook.")] = None
    index_base: Annotated[int | None, _reading("An svmlight file's first index: 0 or 1.")] = None


@dataclass
class Reading(Layout):
    """The reading options of a file that has labels."""

    label_columns: Annotated[str | None, _reading("A,B or first:N or last:N.")] = None
    label_separator: Annotated[str | None, _reading("What stands between a cell's tags.")] = None
    label_file: Annotated[Path | None, _reading("Mulan's XML file of label names.")] = None
    text_columns: Annotated[str | None, _reading("Columns of text: A,B.")] = None
    categorical_columns: Annotated[str | None, _reading("Columns of categories: A,B.")] = None
    ignore_columns: Annotated[str | None, _reading("Columns to leave out: A,B.")] = None
    feature_columns: Annotated[str | None, _reading("The only input columns: A,B.")] = None
    id_column: Annotated[str | None, _reading("The rows' ids, if not in `id`.")] = None
    time_column: Annotated[str | None, _reading("Times: the latest rows are held out.")] = None
    group_column: Annotated[str | None, _reading("Groups, each of which is held out whole.")] = None
    unknown_labels: Annotated[str | None, _reading("Values that mean not judged: ?,-1.")] = None
    label_path: Annotated[str | None, _reading("Keys that lead to nested tags, as a.b.c.")] = None
    merge_rows: Annotated[bool | None, _reading("Whether the file has one row a tag.")] = None
    day_first: Annotated[bool | None, _reading("Whether 1/2/2026 is the 1st of February.")] = None
    empty_tags: Annotated[
        Literal["unlabelled", "none"] | None, _reading("What a row with no tag is.")
    ] = None
    label_threshold: Annotated[float | None, _reading("The share of votes that means yes.")] = None


@dataclass
class Choices:
    """The options that choose a row's labels."""

    decision: Annotated[Literal["probability", "gamma"] | None, _choosing("The rule.")] = None
    threshold: Annotated[float | None, _choosing("One cut on every probability.")] = None
    precision: Annotated[
        float | None, _choosing("Such as 0.9: give only labels this sure, and the rest to review.")
    ] = None
    precision_by: Annotated[
        Literal["overall", "label"] | None, _choosing("Whether each label must reach it by itself.")
    ] = None
    min_familiarity: Annotated[
        float | None, _choosing("A row less familiar than this, by default 0.05, is novel.")
    ] = None
    min_labels: Annotated[int | None, _choosing("The fewest labels for a row.")] = None
    max_labels: Annotated[int | None, _choosing("The most labels for a row.")] = None
    only_labels: Annotated[Names, _choosing("Give no other labels.", "A,B")] = None
    exclude_labels: Annotated[Names, _choosing("Never give these.", "A,B")] = None


def given(*groups: object) -> dict[str, Any]:
    """The options that have a value, as keywords for the client. A list is one of names."""
    return {
        name: split_names(value) if isinstance(value, list) else value
        for group in groups
        for name, value in vars(group).items()
        if value is not None
    }


def split_names(flags: list[str] | None) -> list[str] | None:
    """The names in a flag that may be repeated or hold `a,b`. One with a comma is `"a,b"`."""
    if flags is None:
        return None
    return [name for line in csv.reader(flags, skipinitialspace=True) for name in line]


def split_pair(pair: str, flag: str, form: str) -> tuple[str, str]:
    name, equals, value = pair.partition("=")
    if not equals:
        raise BadParameter(f"{pair!r} is not {form}.", param_hint=flag)
    return name, value


def with_groups(command: Command) -> Command:
    """`command` as Typer must see it: with each group's fields in the place of the group."""
    groups: dict[str, type] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(groups[name]).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def run(**arguments: object) -> None:
        for name, group in groups.items():
            values = {field.name: arguments.pop(field.name) for field in fields(group)}
            arguments[name] = group(**values)
        command(**arguments)

    by_name = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    run.__signature__ = inspect.Signature(by_name)  # type: ignore[attr-defined]
    return run


def command_group(help: str, commands: Sequence[Command]) -> Typer:
    """The group runs its first command when none of them is named."""
    group = Typer(help=help)
    for command in commands:
        # What follows `_` only keeps a function clear of other names, as in `import_`.
        group.command(command.__name__.partition("_")[0])(with_groups(command))
    first = with_groups(commands[0])

    def run(context: Context, **arguments: object) -> None:
        if context.invoked_subcommand is None:
            first(**arguments)
            return
        # Dropping `--url` in silence could delete a model on the wrong server.
        sources = map(context.get_parameter_source, context.params)
        if any(source and source.name == "COMMANDLINE" for source in sources):
            raise BadParameter(f"Put the options after `{context.invoked_subcommand}`.")

    own, _ = inspect.signature(run).parameters.values()
    parameters = [own, *inspect.signature(first).parameters.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    group.callback(invoke_without_command=True)(run)
    return group


@contextmanager
def readable(path: Path) -> Iterator[Path]:
    """`path`, or a copy if it is a pipe or `-`, since working out a format takes several reads."""
    is_stdin = str(path) == "-"
    if path.is_file() and not is_stdin:
        yield path
        return
    with TemporaryDirectory() as folder, Path(folder, "input").open("wb") as copy:
        with nullcontext(sys.stdin.buffer) if is_stdin else path.open("rb") as source:
            shutil.copyfileobj(source, copy)
        copy.flush()
        yield Path(copy.name)


@contextmanager
def sending(file: Path) -> Iterator[Path]:
    with readable(file) as path, console(stderr=True).status("Sending and reading the file"):
        yield path


def ask_first(question: str, *, yes: bool) -> None:
    """A script, which has no terminal, is not asked."""
    if not yes and sys.stdin.isatty():
        confirm(printable(question), abort=True, err=True)
