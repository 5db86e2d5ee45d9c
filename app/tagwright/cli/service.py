"""`serve`, `worker` and `recover`: the commands that open the store themselves."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tagwright.cli.terminal import print_table, say
from tagwright.errors import SettingsError

if TYPE_CHECKING:
    from tagwright.settings import Settings

_Store = Annotated[
    Path | None,
    Option(metavar="DIR", help="Folder for the database and the bundles.", show_default="./models"),
]


def serve(
    host: Annotated[
        str | None, Option(help="Address to listen on.", show_default="127.0.0.1")
    ] = None,
    port: Annotated[int | None, Option(help="Port to listen on.", show_default="8000")] = None,
    store: _Store = None,
    workers: Annotated[int | None, Option(help="Server processes.", show_default="1")] = None,
    demo: Annotated[
        bool | None, Option("--demo/--no-demo", help="Train the demo models if they are absent.")
    ] = None,
) -> None:
    """Serve the API and the console, and run jobs.

    Every setting is also a TAGWRIGHT_* variable, which a flag overrides.
    """
    settings = _read_settings(host=host, port=port, store=store, workers=workers, demo=demo)
    # macOS's Accelerate takes its limit of threads only from here, and only before it loads.
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
    from tagwright.api.server import serve as run_server

    run_server(settings)


def worker(store: _Store = None) -> None:
    """Run jobs from a store that servers share, and serve no requests."""
    settings = _read_settings(store=store)
    from tagwright.api.http.logs import configure_logging
    from tagwright.runtime.jobs.worker import run_worker

    configure_logging(settings)
    run_worker(settings)


def recover(
    file: Annotated[str | None, Argument(help="The id of a file in the list.")] = None,
    model: Annotated[str | None, Option(help="The model that a version is to join.")] = None,
    store: _Store = None,
) -> None:
    """List the files that the database has no record of, or bring one back.

    After a restore from a backup, these are the versions and uploads that are newer than it.
    """
    settings = _read_settings(store=store)
    from tagwright.store import Store
    from tagwright.store.files import recovery

    with Store.open(settings) as opened:
        if file is not None:
            say(f"It is now {recovery.recover(opened, file, model)}.")
        elif found := list(recovery.list_recoverable(opened)):
            rows = [(one.id, one.written, one.content) for one in found]
            print_table(["File", "Written", "Content"], rows)
        else:
            say("The database records every file in the store.")


def find_store_settings(store: Path | None) -> "Settings | None":
    """None unless a store is named or is in its default place: a new one would serve nobody."""
    variables = ("TAGWRIGHT_STORE", "TAGWRIGHT_DATABASE_URL")
    if store or any(map(os.getenv, variables)) or Path("models/tagwright.db").exists():
        return _read_settings(store=store)
    return None


def _read_settings(**flags: object) -> "Settings":
    if sys.platform == "win32":
        raise SettingsError(
            "The service needs Linux or macOS. On Windows, run it in WSL or with Docker. "
            "The commands that call a running service work here."
        )
    from pydantic import ValidationError

    from tagwright.settings import Settings

    given = {name: value for name, value in flags.items() if value is not None}
    try:
        return Settings(**given)  # type: ignore[arg-type]
    except ValidationError as error:
        # The values stay out of the message, since some of them are secrets.
        faults = []
        for fault in error.errors():
            message = fault["msg"].removeprefix("Value error, ").rstrip(".") + "."
            if fault["loc"]:
                name = str(fault["loc"][0])
                source = f"--{name}" if name in given else f"TAGWRIGHT_{name.upper()}"
                message = f"{source}: {message}"
            faults.append(message)
        raise SettingsError(" ".join(faults)) from None
