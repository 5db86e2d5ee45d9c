"""`tagwright models`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Option

from tagwright.cli.display import LABEL_HEADER, placement, show_model, show_version
from tagwright.cli.options import Service, Version, Yes, ask_first

_Name = Annotated[str, Argument(metavar="MODEL")]


def list_(service: Service) -> None:
    """List the models."""
    models = service.client.models()
    rows = [
        (m.name, [f"{a}={n}" for a, n in m.aliases.items()], m.latest, m.n_versions, m.updated_at)
        for m in models
    ]
    service.table(models, "models", ("model", "aliases", "latest", "versions", "updated"), rows)


def show(
    service: Service,
    name: _Name,
    version: Annotated[str | None, Option(help="Show this version, with its report.")] = None,
) -> None:
    """Show a model's versions, or one of them."""
    if version is None:
        service.show(service.client.model(name), show_model)
    else:
        service.show(service.client.version(name, version), show_version)


def labels(
    service: Service,
    name: _Name,
    version: Version = "production",
    search: Annotated[str, Option(help="Part of a label's name.")] = "",
    min_support: Annotated[int, Option(help="Only labels that this many rows have.")] = 0,
    sort: Annotated[
        Literal["name", "support", "precision", "recall", "f1", "auc"],
        Option(help="The commonest come first; by a figure, the worst do."),
    ] = "support",
    limit: int = 100,
    offset: int = 0,
) -> None:
    """List a version's labels with their figures, a page at a time."""
    page = service.client.labels(
        name, version, search=search, min_support=min_support, sort=sort, limit=limit, offset=offset
    )
    rows = [(s.name, s.support, s.precision, s.recall, s.f1) for s in page.labels]
    service.table(page, "labels", LABEL_HEADER, rows, page.total)


def promote(
    service: Service,
    name: _Name,
    version: Annotated[str, Argument(metavar="VERSION", help="A number or an alias.")],
    alias: Annotated[str, Option(help="The alias to move.")] = "production",
) -> None:
    """Point `production`, or another alias, at a version."""
    model = service.client.promote(name, version, alias=alias)
    service.tell(model, f"{name}: {alias} is now version {model.aliases[alias]}.")


def rollback(service: Service, name: _Name) -> None:
    """Return `production` to where it was before."""
    model = service.client.rollback(name)
    service.tell(model, f"{name}: production is now version {model.aliases['production']}.")


def export(
    service: Service,
    name: _Name,
    version: Version = "production",
    output: Annotated[
        Path, Option("--output", "-o", help="A file, or a folder for MODEL-VERSION.zip.")
    ] = Path(),
) -> None:
    """Save a version as one file, which holds some of its training data."""
    number = service.client.version(name, version).version
    if output.is_dir():
        output /= f"{name}-{number}.zip"
    service.client.export_version(name, output, version=number)
    saved = {"model": name, "version": number, "path": str(output)}
    service.tell(saved, f"Saved {name} version {number} as {output}.")


def import_(
    service: Service,
    name: _Name,
    bundle: Annotated[Path, Argument(metavar="BUNDLE")],
    promote: Annotated[bool, Option("--promote", help="Give it the alias `production`.")] = False,
) -> None:
    """Add an exported file as a new version."""
    info = service.client.import_version(name, bundle, promote=promote)
    place = placement("production" in info.aliases)
    service.tell(info, f"Imported {name} version {info.version}, {place}.")


def delete(
    service: Service,
    name: _Name,
    version: Annotated[int | None, Option(help="Delete only this version.")] = None,
    force: Annotated[
        bool, Option("--force", help="Delete a model that has aliases, and cancel its jobs.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Delete a model or one version, for good."""
    if force and version is not None:
        raise BadParameter("--force is for a whole model. Move a version's aliases to delete it.")
    what = f"{name} and all its versions" if version is None else f"{name} version {version}"
    ask_first(f"Delete {what}?", yes=yes)
    if version is None:
        service.client.delete_model(name, force=force)
    else:
        service.client.delete_version(name, version)
    service.tell({"model": name, "version": version, "deleted": True}, f"Deleted {what}.")


COMMANDS = (list_, show, labels, promote, rollback, export, import_, delete)
