"""The `tagwright` command.

Commands import what they need when they run, so that `--help` answers at once.
"""

import io
import sys
from typing import Annotated

from typer import Context, Option, Typer

from tagwright import __version__
from tagwright.cli import jobs, models, predict, service, train
from tagwright.cli.options import command_group, with_groups
from tagwright.cli.terminal import note, say
from tagwright.errors import ResponseError, TagwrightError, UnreachableError

_FAILED = 1
_UNREACHABLE = 3


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label may have characters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        build_app()(prog_name="tagwright")
    except TagwrightError as error:
        needs_key = isinstance(error, ResponseError) and error.status == 401
        advice = " Here, set TAGWRIGHT_KEY or pass --key." if needs_key else ""
        note(error.detail + advice, kind="error")
        sys.exit(_UNREACHABLE if isinstance(error, UnreachableError) else _FAILED)
    except OSError as error:
        note(f"{error.filename}: {error.strerror}." if error.filename else str(error), kind="error")
        sys.exit(_FAILED)


def build_app() -> Typer:
    app = Typer(
        help="Train multi-label taggers and serve them over HTTP.",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    app.callback(invoke_without_command=True)(_options)
    for serving in (service.serve, service.worker):
        app.command(rich_help_panel="Run the service")(serving)
    using = "Use a running service"
    for command in (train.train, predict.predict, train.evaluate):
        app.command(rich_help_panel=using)(with_groups(command))
    for name, help, commands in (
        ("models", "List, promote, roll back, export, import and delete models.", models.COMMANDS),
        ("jobs", "List, follow and cancel jobs.", jobs.COMMANDS),
    ):
        app.add_typer(command_group(help, *commands), name=name, rich_help_panel=using)
    return app


def _options(
    context: Context,
    version: Annotated[bool, Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        say(f"tagwright {__version__}")
        context.exit()
