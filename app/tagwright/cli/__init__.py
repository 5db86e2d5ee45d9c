"""The `tagwright` command.

Commands import what they need when they run, so that `--help` answers at once.
"""

import sys

import typer

from tagwright.cli import service
from tagwright.errors import TagwrightError


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Train multi-label taggers and serve them over HTTP.",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    for command in (service.serve, service.worker):
        app.command(rich_help_panel="Run the service")(command)
    return app


def main() -> None:
    try:
        build_app()(prog_name="tagwright")
    except TagwrightError as error:
        sys.exit(f"error: {error.detail}")
