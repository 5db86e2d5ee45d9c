"""`tagwright scheme`: a model's labels, with their parents, aliases and groups."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from tagwright.cli.options import Layout, Model, Service, given, readable
from tagwright.cli.terminal import print_table, say

if TYPE_CHECKING:
    from tagwright.schemas.scheme import LabelScheme


def show(service: Service, model: Model = "default") -> None:
    """Show the scheme. With --json, it is a file that `scheme set` takes."""
    service.show(service.client.scheme(model), _show_scheme)


def set_(
    service: Service,
    layout: Layout,
    file: Annotated[Path, Argument(metavar="FILE", help="JSON, or a table with a row a label.")],
    model: Model = "default",
    dry_run: Annotated[bool, Option("--dry-run", help="Only count the rows it touches.")] = False,
) -> None:
    """Replace the scheme. It holds for incoming labels at once, and for the next version."""
    receipt = service.client.set_scheme(model, read_scheme(file, layout), dry_run=dry_run)
    if dry_run:
        touched = (receipt.touched or {}).items()
        service.table(receipt, "rows that it would touch", ("label", "rows touched"), [*touched])
    else:
        service.tell(receipt, f"Set the scheme of {model}, as change {receipt.change}.")


COMMANDS = (show, set_)


def read_scheme(file: Path, layout: Layout) -> dict[str, Any]:
    from tagwright.client.pool import read_object
    from tagwright.schemas.datasets import ReadOptions

    with readable(file) as path:
        content = path.read_bytes()
        if content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") and file.suffix != ".jsonl":
            return read_object(content, str(file))
        from tagwright.readers import read_scheme_table

        return read_scheme_table(path, file.name, ReadOptions.parse(given(layout)))


def _show_scheme(scheme: "LabelScheme") -> None:
    rows = [(n, e.parent, e.aliases, e.retired, e.description) for n, e in scheme.labels.items()]
    header = ("label", "parent", "aliases", "retired", "description")
    print_table(header, rows, "The scheme lists no labels.")
    if scheme.groups:
        say()
        groups = [(name, g.labels, g.min, g.max) for name, g in scheme.groups.items()]
        print_table(("group", "labels", "min", "max"), groups)
    if scheme.closed:
        say("It is closed: other labels are refused.")
