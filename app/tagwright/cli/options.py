"""Options that several commands share.

A dataclass is a group of options. A command that takes one has a flag for each of its fields.
"""

import inspect
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property, partial, wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import BadParameter, Context, Option, Typer

from tagwright.cli.terminal import print_json, say

if TYPE_CHECKING:
    from tagwright.client import Client

Command = Callable[..., None]
_Reply = TypeVar("_Reply")

Model = Annotated[str, Option("--model", "-m", help="The model's name.")]
Version = Annotated[str, Option(help="A number or an alias.")]
Wait = Annotated[bool, Option(help="Wait for the job, or only queue it.")]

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


def _reading(help: str) -> object:
    return Option(help=help, rich_help_panel="Reading the file")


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


def given(*groups: object) -> dict[str, Any]:
    """The options that have a value, as keywords for the client."""
    options = (option for group in groups for option in vars(group).items())
    return {name: value for name, value in options if value is not None}


def with_groups(command: Command) -> Command:
    """`command` as Typer must see it: with each group's fields in the place of the group."""
    groups, parameters = {}, []
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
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


def command_group(help: str, default: Command, *others: Command) -> Typer:
    """A group of commands that runs `default` when none of them is named."""
    group = Typer(help=help)
    for command in (default, *others):
        # `list_` and `import_` keep clear of Python's own names.
        group.command(command.__name__.rstrip("_"))(with_groups(command))

    @group.callback(invoke_without_command=True)
    @with_groups
    def run(context: Context, service: Service) -> None:
        if context.invoked_subcommand is None:
            default(service)
            return
        # Dropping `--url` in silence could delete a model on the wrong server.
        sources = map(context.get_parameter_source, context.params)
        if any(source and source.name == "COMMANDLINE" for source in sources):
            raise BadParameter(f"Put the options after `{context.invoked_subcommand}`.")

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
