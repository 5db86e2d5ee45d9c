"""`tagwright suspects` and `tagwright traffic`: what needs a person's attention."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from tagwright.cli.display import LABELS_SHOWN
from tagwright.cli.options import CHECK_FAILED, Model, Paging, Service, Version, given
from tagwright.cli.terminal import count, note, print_table, say, shortened
from tagwright.cli.writers import Header, Output

if TYPE_CHECKING:
    from tagwright.schemas.traffic import Traffic

_SUSPECT = Header(
    {"id": str, "row": int, "label": str, "given": bool, "probability": float, "snippet": str}
)


def suspects(
    service: Service,
    paging: Paging,
    model: Model = "default",
    version: Version = "production",
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write them to a file, such as a .csv.")
    ] = None,
) -> None:
    """List the training labels that are probably wrong. `feedback correct` corrects one."""
    target = Output.named(output, flag="--output", json_lines=service.as_json)
    page = service.client.suspects(model, version, **given(paging))
    if output is None:
        rows = [
            (
                s.id,
                s.row,
                "has" if s.given else "lacks",
                s.label,
                s.probability,
                shortened(s.snippet),
            )
            for s in page.suspects
        ]
        header = ("id", "row", "wrongly", "label", "probability", "text")
        service.table(page, "suspects", header, rows, page.total)
        return
    with target.open(_SUSPECT) as write:
        write([suspect.model_dump() for suspect in page.suspects])
    note(f"Wrote {len(page.suspects):,} of {count(page.total, 'suspect')}.")


def traffic(
    service: Service,
    model: Model = "default",
    version: Version = "production",
    hours: Annotated[int, Option(help="How far to look back.")] = 24,
    check: Annotated[bool, Option("--check", help="Exit with status 4 if there is drift.")] = False,
) -> None:
    """Show what a version has been predicting, and whether that has drifted."""
    counts = service.client.traffic(model, version, hours=hours)
    service.show(counts, _show_traffic)
    if check and counts.drift:
        raise Exit(CHECK_FAILED)


def _show_traffic(counts: "Traffic") -> None:
    period = f"{count(counts.n_rows, 'row')} in the last {count(counts.hours, 'hour')}"
    say(f"{counts.model} version {counts.version}: {period}.", style="bold")
    if not counts.n_rows:
        return
    rows = [
        ("(novel)", counts.novel_share, counts.expected_novel_share),
        ("(no label)", counts.empty_share, counts.expected_empty_share),
    ]
    rows += [(name, one.share, one.expected) for name, one in counts.labels.items()][:LABELS_SHOWN]
    print_table(("label", "share", "expected"), rows)
    say("The traffic has drifted:" if counts.drift else "No drift shows.")
    for reason in counts.reasons:
        say(f"  {reason}")
