"""`tagwright policy`, `queue` and `quality`: promising a precision, and seeing that it holds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Exit, Option

from tagwright.cli.display import LABELS_SHOWN, in_words
from tagwright.cli.options import CHECK_FAILED, Model, Names, Service, given, split_names
from tagwright.cli.terminal import count, print_table, say

if TYPE_CHECKING:
    from tagwright.schemas.review import Estimate, LabelQuality, Quality


@dataclass
class PolicyFields:
    precision: Annotated[float | None, Option(help="For requests that choose no rule.")] = None
    review: Annotated[bool | None, Option(help="Queue the rows that need a person.")] = None
    spot_check: Annotated[float | None, Option(help="The share of rows drawn to check.")] = None
    keep_days: Annotated[float | None, Option(help="How long unjudged traffic is kept.")] = None
    retrain_after: Annotated[int | None, Option(help="Retrain after so many changed rows.")] = None
    keep_versions: Annotated[int | None, Option(help="Delete versions beyond so many.")] = None


def policy(
    service: Service,
    fields: PolicyFields,
    model: Model = "default",
    reset: Annotated[Names, Option(metavar="A,B", help="Return these to their defaults.")] = None,
) -> None:
    """Show what a model does by itself, or change the fields that are given."""
    from tagwright.schemas.review import Policy

    defaults = dict(Policy())
    names = [name.replace("-", "_") for name in split_names(reset) or []]
    if not defaults.keys() >= set(names):
        raise BadParameter(f"The fields are {', '.join(defaults)}.", param_hint="--reset")
    change = {name: defaults[name] for name in names} | given(fields)
    found = service.client.set_policy(model, **change) if change else service.client.policy(model)
    service.table(
        found,
        "fields",
        ("field", "value"),
        [(name, f"{value:g}" if isinstance(value, float) else value) for name, value in found],
    )


def show(service: Service, model: Model = "default") -> None:
    """Count the rows that wait."""
    size = service.client.queue(model)
    service.tell(size, f"The queue has {count(size.waiting, 'row')} waiting.")


def next_(
    service: Service,
    model: Model = "default",
    limit: Annotated[int, Option(help="How many.")] = 10,
) -> None:
    """Hold rows to review for 15 minutes. Answer each with `tagwright feedback correct ID`."""
    taken = service.client.next_rows(model, limit)
    rows = [(r.id, r.reason, r.suggested, in_words(r.inputs, whole=True)) for r in taken.rows]
    service.table(taken, "rows to review", ("id", "reason", "suggested", "row"), rows)


def skip(
    service: Service, ids: Annotated[list[str], Argument(metavar="ID")], model: Model = "default"
) -> None:
    """Take rows out of the queue unjudged."""
    done = service.client.skip_rows(model, ids)
    service.tell(done, f"Skipped {count(done.skipped, 'row')}, and left {done.waiting:,} waiting.")


QUEUE_COMMANDS = (show, next_, skip)


def quality(
    service: Service,
    model: Model = "default",
    version: Annotated[str | None, Option(help="A number or an alias. By default, all.")] = None,
    days: Annotated[int, Option(help="How far to look back.")] = 30,
    check: Annotated[
        bool, Option("--check", help="Exit with status 4 if the precision falls short.")
    ] = False,
) -> None:
    """Show the precision and recall of what callers were given, as spot checks measure them."""
    found = service.client.quality(model, version, days=days)
    service.show(found, _show_quality)
    if check and found.verdict == "short":
        raise Exit(CHECK_FAILED)


def _show_quality(found: "Quality") -> None:
    checks = f"{count(found.n_checked, 'spot check')} in the last {count(found.days, 'day')}"
    say(f"{found.model}: {checks}.", style="bold")
    if found.promised is not None:
        say(f"The promised precision is {found.promised:g}, and the verdict is: {found.verdict}.")
    if found.n_checked:
        parts: list[tuple[str, Quality | LabelQuality]] = [
            ("(all)", found),
            *list(found.labels.items())[:LABELS_SHOWN],
        ]
        rows = [(name, _range(p.precision), _range(p.recall), p.verdict) for name, p in parts]
        print_table(("label", "precision", "recall", "verdict"), rows)


def _range(figure: "Estimate") -> str | None:
    low, high = figure.interval
    return None if figure.estimate is None else f"{figure.estimate:.2f} ({low:.2f} to {high:.2f})"
