"""`tagwright models`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option, Typer, confirm

from tagwright.cli.display import describe_aliases, show_model, show_version
from tagwright.cli.options import Json, Key, Url, Version, connect, listing_group
from tagwright.cli.terminal import print_json, print_table, printable, say

if TYPE_CHECKING:
    from tagwright.schemas.models import ModelDetail

_Name = Annotated[str, Argument(metavar="MODEL")]


def build_group() -> Typer:
    group = listing_group(
        list_models, help="List, promote, roll back, export, import and delete models."
    )
    for command in (show, promote, rollback, export):
        group.command()(command)
    group.command("import")(import_bundle)
    group.command()(delete)
    return group


def list_models(as_json: Json = False, url: Url = None, key: Key = None) -> None:
    """List the models."""
    with connect(url, key) as client:
        models = client.models()
    if as_json:
        print_json({"models": models})
    elif not models:
        say("There are no models yet. Train one with `tagwright train FILE --model NAME`.")
    else:
        print_table(
            ("model", "aliases", "latest", "versions", "updated"),
            ((m.name, describe_aliases(m), m.latest, m.n_versions, m.updated_at) for m in models),
        )


def show(
    name: _Name,
    version: Annotated[str | None, Option(help="Show this version, with its report.")] = None,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Show a model's versions, or one of them."""
    with connect(url, key) as client:
        if version is None:
            (print_json if as_json else show_model)(client.model(name))
        else:
            (print_json if as_json else show_version)(client.version(name, version))


def promote(
    name: _Name,
    version: Annotated[str, Argument(metavar="VERSION", help="A number or an alias.")],
    alias: Annotated[str, Option(help="The alias to move.")] = "production",
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Point `production`, or another alias, at a version."""
    with connect(url, key) as client:
        _show_alias(client.promote(name, version, alias=alias), alias, as_json)


def rollback(name: _Name, as_json: Json = False, url: Url = None, key: Key = None) -> None:
    """Return `production` to where it was before."""
    with connect(url, key) as client:
        _show_alias(client.rollback(name), "production", as_json)


def export(
    name: _Name,
    version: Version = "production",
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="Where to save it.", show_default="MODEL-VERSION.zip"),
    ] = None,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Save a version as one file, which holds some of its training data."""
    with connect(url, key) as client:
        number = client.version(name, version).version
        if output is None or output.is_dir():
            output = (output or Path()) / f"{name}-{number}.zip"
        client.export_version(name, output, version=number)
    if as_json:
        print_json({"model": name, "version": number, "path": str(output)})
    else:
        say(f"Saved {name} version {number} as {output}.")


def import_bundle(
    name: _Name,
    bundle: Annotated[Path, Argument(metavar="BUNDLE")],
    promote: Annotated[bool, Option("--promote", help="Give it the alias `production`.")] = False,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Add an exported file as a new version."""
    with connect(url, key) as client:
        info = client.import_version(name, bundle, promote=promote)
    if as_json:
        print_json(info)
    else:
        place = "now in production" if "production" in info.aliases else "not promoted"
        say(f"Imported {name} version {info.version}, {place}.")


def delete(
    name: _Name,
    version: Annotated[int | None, Option(help="Delete only this version.")] = None,
    force: Annotated[
        bool, Option("--force", help="Delete a model that has aliases, and cancel its jobs.")
    ] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Delete a model or one version, for good."""
    if force and version is not None:
        raise BadParameter("--force is for a whole model. Move a version's aliases to delete it.")
    what = f"{name} and all its versions" if version is None else f"{name} version {version}"
    if not yes and sys.stdin.isatty():
        confirm(f"Delete {printable(what)}?", abort=True, err=True)
    with connect(url, key) as client:
        if version is None:
            client.delete_model(name, force=force)
        else:
            client.delete_version(name, version)
    if as_json:
        print_json({"model": name, "version": version, "deleted": True})
    else:
        say(f"Deleted {what}.")


def _show_alias(model: "ModelDetail", alias: str, as_json: bool) -> None:
    if as_json:
        print_json(model)
    else:
        say(f"{model.name}: {alias} is now version {model.aliases[alias]}.")
