"""The names of a table's columns."""

from collections.abc import Sequence

from evenfold._core.labels import label_text
from evenfold.tables.cells import unpadded


def column_names(given: Sequence[object], *, escaped: bool = False) -> list[str]:
    """Spell each name without padding or line breaks; an unnamed column gets ""."""
    spelt = unpadded([label_text(name) for name in given], escaped=escaped)
    return [" ".join(name.split()) for name in spelt]


def unique_names(names: Sequence[str]) -> list[str]:
    """Name unnamed columns by their position, and number the repeats of a name."""
    taken = set(names)
    repeats: dict[str, int] = {}
    unique = []
    for position, name in enumerate(names, 1):
        base = candidate = name or f"column_{position}"
        if not name or name in repeats:
            while candidate in taken:
                repeats[base] = repeats.get(base, 1) + 1
                candidate = f"{base}_{repeats[base]}"
        repeats.setdefault(base, 1)
        taken.add(candidate)
        unique.append(candidate)
    return unique
