"""The `tagwright` command.

Commands import what they need when they run, so that `--help` answers at once.
"""

import io
import sys
from typing import Annotated

from typer import Context, Option, Typer

from tagwright import __version__
from tagwright.cli import (
    datasets,
    evaluate,
    explain,
    feedback,
    jobs,
    keys,
    models,
    monitoring,
    predict,
    review,
    rows,
    scheme,
    service,
    train,
)
from tagwright.cli.options import FAILED, Command, command_group, with_groups
from tagwright.cli.terminal import note, say
from tagwright.errors import ResponseError, TagwrightError, UnreachableError

_UNREACHABLE = 3
_IMPROVE, _REVIEW, _MANAGE = "Improve a model", "Keep a precision", "Manage the store"
_COMMANDS: dict[str, tuple[Command, ...]] = {
    "Use a running service": (train.train, predict.predict, explain.explain, evaluate.evaluate),
    _IMPROVE: (monitoring.traffic, monitoring.suspects, train.retrain, train.encoders),
    _REVIEW: (review.policy, review.quality),
    _MANAGE: (keys.events,),
}
_GROUPS = (
    (_IMPROVE, "rows", "List, add, export and erase a model's rows.", rows.COMMANDS),
    (_IMPROVE, "feedback", "List, send and delete corrections.", feedback.COMMANDS),
    (_IMPROVE, "changes", "List the writes to a model, and take one back.", rows.CHANGE_COMMANDS),
    (_IMPROVE, "scheme", "Show and set a model's scheme of labels.", scheme.COMMANDS),
    (_REVIEW, "queue", "Take and skip rows to review.", review.QUEUE_COMMANDS),
    (_MANAGE, "models", "List, promote, roll back, export, import and delete.", models.COMMANDS),
    (_MANAGE, "jobs", "List, follow and cancel jobs.", jobs.COMMANDS),
    (_MANAGE, "datasets", "List, add and delete uploads.", datasets.COMMANDS),
    (_MANAGE, "keys", "List, make and delete keys.", keys.COMMANDS),
)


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
        sys.exit(_UNREACHABLE if isinstance(error, UnreachableError) else FAILED)
    except OSError as error:
        note(f"{error.filename}: {error.strerror}." if error.filename else str(error), kind="error")
        sys.exit(FAILED)


def build_app() -> Typer:
    app = Typer(
        help="Train multi-label taggers and serve them over HTTP.",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    app.callback(invoke_without_command=True)(_options)
    for serving in (service.serve, service.worker, service.recover):
        app.command(rich_help_panel="Run the service")(serving)
    for panel, commands in _COMMANDS.items():
        for command in commands:
            app.command(rich_help_panel=panel)(with_groups(command))
    for panel, name, help, members in _GROUPS:
        app.add_typer(command_group(help, members), name=name, rich_help_panel=panel)
    return app


def _options(
    context: Context,
    version: Annotated[bool, Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        say(f"tagwright {__version__}")
        context.exit()
