"""Options that several commands share."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Context, Option, Typer

if TYPE_CHECKING:
    from tagwright.client import Client


def _reading(help: str, *flags: str, metavar: str | None = None) -> Any:
    return Option(*flags, help=help, metavar=metavar, rich_help_panel="Reading the file")


Url = Annotated[
    str | None,
    Option(
        envvar="TAGWRIGHT_URL",
        help="The service's address.",
        show_default="http://127.0.0.1:8000",
        rich_help_panel="Connection",
    ),
]
Key = Annotated[
    str | None,
    Option(envvar="TAGWRIGHT_KEY", help="A key, if one is needed.", rich_help_panel="Connection"),
]
Json = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]
Model = Annotated[str, Option("--model", "-m", help="The model's name.")]
Version = Annotated[str, Option(help="A number or an alias.")]
Wait = Annotated[bool, Option(help="Wait for the job, or only queue it.")]

LabelColumns = Annotated[str | None, _reading("Names, first:N or last:N.", metavar="A,B")]
LabelSeparator = Annotated[str | None, _reading("What stands between the tags in one cell.")]
LabelFile = Annotated[Path | None, _reading("Mulan's XML file of label names.")]
TextColumns = Annotated[str | None, _reading("Columns to read as text.", metavar="A,B")]
CategoricalColumns = Annotated[
    str | None, _reading("Columns to read as categories.", metavar="A,B")
]
IgnoreColumns = Annotated[str | None, _reading("Columns to leave out.", metavar="A,B")]
Header = Annotated[
    bool | None, _reading("Whether the first row names the columns.", "--header/--no-header")
]
Delimiter = Annotated[str | None, _reading("What stands between cells.")]
DecimalMark = Annotated[str | None, _reading("The decimal mark: a point or a comma.")]
Encoding = Annotated[str | None, _reading("Such as utf-8 or cp1252.")]
Format = Annotated[str | None, _reading("The file's format, such as csv, xlsx or arff.")]
Sheet = Annotated[str | None, _reading("The sheet of a workbook.")]
IndexBase = Annotated[int | None, _reading("The first index in an svmlight file: 0 or 1.")]


def listing_group(list_command: Callable[..., None], *, help: str) -> Typer:
    """A group of commands that runs its `list` when none of them is named."""
    group = Typer(help=help)
    group.command("list")(list_command)

    @group.callback(invoke_without_command=True)
    def run(context: Context, as_json: Json = False, url: Url = None, key: Key = None) -> None:
        if context.invoked_subcommand is None:
            list_command(as_json=as_json, url=url, key=key)
            return
        # Dropping `--url` in silence could delete a model on the wrong server.
        sources = map(context.get_parameter_source, context.params)
        if any(source and source.name == "COMMANDLINE" for source in sources):
            raise BadParameter(f"Put the options after `{context.invoked_subcommand}`.")

    return group


def connect(url: str | None, key: str | None) -> "Client":
    from tagwright.client import Client

    return Client(url, key=key)


@contextmanager
def readable(path: Path) -> Iterator[Path]:
    """`path`, or a copy if it is a pipe or `-`, since working out a format takes several reads."""
    is_stdin = str(path) == "-"
    with nullcontext(sys.stdin.buffer) if is_stdin else path.open("rb") as source:
        if not is_stdin and path.is_file():
            yield path
            return
        with TemporaryDirectory() as folder:
            copy = Path(folder, "input")
            with copy.open("wb") as target:
                shutil.copyfileobj(source, target)
            yield copy


def read_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a command's arguments that say how to read its file."""
    from tagwright.schemas.datasets import ReadOptions

    given = {name: arguments.get(name) for name in ReadOptions.model_fields}
    if given["label_file"] is not None:
        given["label_file"] = Path(given["label_file"])
    return given


def parse_params(pairs: list[str]) -> dict[str, Any]:
    """`NAME=VALUE` pairs. A value is JSON where it can be, and text otherwise."""
    params = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise BadParameter(f"{pair!r} is not NAME=VALUE, as in r=0.5.", param_hint="--param")
        try:
            params[name] = json.loads(value)
        except ValueError:
            params[name] = value
    return params
