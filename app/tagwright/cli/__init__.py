"""The `tagwright` command.

Commands import what they need when they run, so that `--help` answers at once.
"""

import io
import sys
from typing import Annotated, NoReturn

from typer import Exit, Option, Typer

from tagwright import __version__
from tagwright.cli import jobs, models, predict, service, train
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
    except UnreachableError as error:
        _fail(error.detail, _UNREACHABLE)
    except TagwrightError as error:
        needs_key = isinstance(error, ResponseError) and error.status == 401
        _fail(error.detail + (" Here, set TAGWRIGHT_KEY or pass --key." if needs_key else ""))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))


def build_app() -> Typer:
    app = Typer(
        help="Train multi-label taggers and serve them over HTTP.",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    app.callback()(_options)
    for serving in (service.serve, service.worker):
        app.command(rich_help_panel="Run the service")(serving)
    using = "Use a running service"
    for command in (train.train, predict.predict, train.evaluate):
        app.command(rich_help_panel=using)(command)
    app.add_typer(models.build_group(), name="models", rich_help_panel=using)
    app.add_typer(jobs.build_group(), name="jobs", rich_help_panel=using)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        say(f"tagwright {__version__}")
        raise Exit


def _options(
    version: Annotated[
        bool, Option("--version", help="Show the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Declares the options that come before a command."""


def _fail(message: str, status: int = _FAILED) -> NoReturn:
    note(message, kind="error")
    sys.exit(status)
