"""What stands between the tags in a cell."""

import re
from collections.abc import Callable

from tagwright.readers.row_facts import RefuseCell
from tagwright.rows.labels import label_key
from tagwright.rows.values import show

_SEPARATORS = "\n\t|｜;；,，،、"
"""From the least to the most likely to be part of a tag's own name."""
_HASH = r"(?<=\S)#(?=[^#\s])"
"""As doccano joins tags. The # that ends `C#` is none, even in `C##java`."""


def choose_splitter(
    cells: list[str], separator: str | None, warnings: list[str], refuse: RefuseCell
) -> Callable[[str], list[str]]:
    marks = [separator] if separator else _choose_separators(cells, warnings, refuse)
    if not marks and (example := _joined_with("#", cells)):
        marks = ["#"]
        warnings.append(
            f"{show(example)} was split at '#'. If it is one tag, set label_separator=pipe"
        )
    # Spaces and slashes occur within names, so they separate tags only on request.
    for mark, option in () if marks else ((" ", "space"), ("/", "/")):
        if example := _joined_with(mark, cells):
            warnings.append(
                f"{show(example)} was read as one tag. If it is several, set "
                f"label_separator={option}."
            )
            break
    patterns = [_HASH if mark == "#" else re.escape(mark) for mark in marks]
    return re.compile("|".join(patterns) or "(?!)").split


def _joined_with(mark: str, cells: list[str]) -> str | None:
    """A cell with the mark in it, if the parts on its sides recur as tags would."""
    pattern = re.compile(_HASH if mark == "#" else mark)
    joined = [cell for cell in cells if pattern.search(cell) and "://" not in cell]
    parts = [part.strip() for cell in joined for part in pattern.split(cell)]
    different = set(parts)
    reused = len(different) < len(joined) or 2 * len(different.intersection(cells)) > len(different)
    return joined[0] if joined and (reused or all(map(str.isdigit, parts))) else None


def _choose_separators(cells: list[str], warnings: list[str], refuse: RefuseCell) -> list[str]:
    """The first separator that occurs, and any other that the tags show to be one too."""
    # SharePoint's. Hashtags would have the # at the start of a cell too.
    if any(";#" in cell for cell in cells) and not any(cell.startswith("#") for cell in cells):
        return [";#"]
    present = [mark for mark in _SEPARATORS if any(mark in cell for cell in cells)]
    chosen = present[:1]
    for mark in present[1:]:
        pattern = re.compile(f"[{re.escape(''.join(chosen))}]")
        pieces = [piece for cell in cells for piece in pattern.split(cell)]
        whole = {label_key(piece) for piece in pieces if mark not in piece}
        marked = [piece for piece in pieces if mark in piece]
        parts = {label_key(part) for piece in marked for part in piece.split(mark)} - {""}
        mixed = any(mark in cell and pattern.search(cell) for cell in cells)
        if parts <= whole or (not mixed and parts & whole):
            chosen.append(mark)
            warnings.append(
                f"Tags were split at both {chosen[0]!r} and {mark!r}. If only one of them "
                "separates tags, set label_separator."
            )
        elif mixed:
            warnings.append(
                f"Tags were split at {chosen[0]!r}, so {show(marked[0].strip())} is one tag. If "
                "that is wrong, set label_separator."
            )
        else:
            raise refuse(
                marked[0],
                f"is ambiguous: other rows separate tags with {chosen[0]!r}, so this may be one "
                "tag or several. Set label_separator.",
            )
    return chosen
