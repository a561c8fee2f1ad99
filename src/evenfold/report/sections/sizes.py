"""How few predictors would do: the curve by size, and how often each was picked."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from evenfold._core.words import number, percent, ranged
from evenfold.cohort.flow import within
from evenfold.report import names, plots
from evenfold.report.document import Table
from evenfold.report.figure import Figure
from evenfold.study.assess.sizes import Sizes
from evenfold.study.record import Record

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_OF_SKILL = 0.9
_MOST_PICKS = 15
_PANELS = {"auroc": "AUROC (higher is better)", "log_loss": "Log loss (lower is better)"}


def size_figure(record: Record) -> Figure | None:
    """Draw the validated scores by the number of predictors."""
    if (sizes := record.sizes) is None:
        return None
    table, marked = sizes.table, sizes.asked or sizes.enough
    panels = [
        table[["size", name, f"{name}_low", f"{name}_high"]]
        .set_axis(["size", "value", "low", "high"], axis=1)
        .assign(panel=title, full=sizes.full[name].value, is_marked=table["size"] == marked)
        for name, title in _PANELS.items()
    ]
    ring = "the model's own size" if sizes.asked else "the smallest with no clear loss"
    caption = (
        "Validated performance of the best equation of each size, with 95% confidence intervals. "
        f"The dashed line is {_full(sizes)}{f', and the ring marks {ring}' if marked else ''}."
    )
    data, caption = pd.concat(panels, ignore_index=True), within(record.subsample, caption)
    return Figure("by_size", data, _draw_sizes, caption, ("Number of predictors", ""), height=2.2)


def size_table(record: Record) -> Table | None:
    """Tabulate the same, with each size's paired difference from the full model."""
    if (sizes := record.sizes) is None:
        return None
    data = sizes.table

    def spelt(name: str) -> list[str]:
        return list(map(ranged, data[name], data[f"{name}_low"], data[f"{name}_high"]))

    cells = pd.DataFrame(
        {
            "Predictors": data["size"].astype(str),
            "AUROC": data["auroc"].map(number),
            "Change in AUROC (95% CI)": spelt("auroc_change"),
            "Log loss": data["log_loss"].map(number),
            "Change in log loss (95% CI)": spelt("log_loss_change"),
        }
    )
    auroc, log_loss = (number(sizes.full[name].value) for name in _PANELS)
    cells.loc[len(cells)] = ["All", auroc, "", log_loss, ""]
    caption = f"Each number of predictors against {_full(sizes)}, on the same held-out patients."
    marked = np.flatnonzero(data["size"] == (sizes.asked or sizes.enough)).tolist()
    return Table("by_size", data, cells, within(record.subsample, caption), marked=marked)


def picks_table(record: Record) -> Table | None:
    """Say how often each predictor was picked, at the size that matters and at two smaller."""
    if (sizes := record.sizes) is None:
        return None
    tried, picks = sizes.table["size"].tolist(), sizes.picks
    size = sizes.asked or sizes.enough or _keeping_most(sizes) or tried[-1]
    shown = sorted({own for own in (1, 3, 5, size) if own in tried})
    data = picks.pivot_table("searches", "predictor", "size", fill_value=0, sort=False)[shown]
    order = [size, *shown]
    data = data.astype(int).loc[data.any(axis=1)].sort_values(order, ascending=False, kind="stable")
    cells = data[:_MOST_PICKS].astype(str).rename(columns=lambda own: f"Of the best {own}")
    cells.insert(0, "Predictor", labels_of(record, tuple(cells.index)))
    caption = (
        f"In how many of {names.spelt(sizes.searches, 'search', 'searches')}, each on its own "
        "training data, a predictor was picked."
    )
    if sizes.searches == 1:
        caption = "Whether a predictor was picked (1) or not (0), on the training data."
    if len(data) > _MOST_PICKS:
        caption += f" Another {len(data) - _MOST_PICKS} were picked no more often than the last."
    if record.subsample:
        caption += " The searches were in the random subsample."
    data = data.rename(columns=lambda own: f"of_{own}").rename_axis(columns=None).reset_index()
    return Table("picked", data, cells.reset_index(drop=True).rename_axis(columns=None), caption)


def labels_of(record: Record, columns: tuple[str, ...]) -> list[str]:
    """Return some predictors' labels."""
    return list(map(record.sample.captions.label, columns))


def _full(sizes: Sizes) -> str:
    return "a model of all the predictors" if sizes.asked else "the study's own model"


def _keeping_most(sizes: Sizes) -> int | None:
    kept = sizes.table["size"][sizes.table["kept"] >= _MOST_OF_SKILL]
    return int(kept.iloc[0]) if len(kept) else None


def sizes_in_words(record: Record, sizes: Sizes) -> Iterator[str]:
    """Say what a limit cost, and which size would do."""
    first, *others = _sizes_in_words(record, sizes)
    yield from (within(record.subsample, first), *others)


def _sizes_in_words(record: Record, sizes: Sizes) -> Iterator[str]:
    lines, full = sizes.table.set_index("size"), number(sizes.full["auroc"].value)

    def scores(size: int) -> str:
        line = lines.loc[size]
        change = ranged(*line[["auroc_change", "auroc_change_low", "auroc_change_high"]])
        return f"{number(line['auroc'])} against {full}, a change of {change}"

    if not sizes.has_skill or not record.performance.has_evidence:
        yield (
            "A model of all the predictors was not shown to rank patients better than chance, so "
            "nothing can be said of how few would do."
        )
        return
    if sizes.asked:
        limit = names.spelt(sizes.asked, "predictor")
        yield f"With up to {limit} in place of all, the AUROC was {scores(sizes.asked)}."
    if (enough := sizes.enough) is not None:
        found = "" if enough == sizes.asked else f": its AUROC was {scores(enough)}"
        yield (
            f"The smallest equation that lost nothing clear against {_full(sizes)} had "
            f"{names.spelt(enough, 'predictor')}{found}."
        )
        if lines.loc[enough, "kept"] < _MOST_OF_SKILL:
            yield (
                f"It kept only {percent(max(lines.loc[enough, 'kept'], 0))} of that model's gain "
                "in log loss, so a larger study might well show a loss."
            )
        return
    largest = names.spelt(int(lines.index[-1]), "predictor")
    yield f"Every equation of up to {largest} was clearly worse than {_full(sizes)}."
    if (most := _keeping_most(sizes)) is not None:
        yield (
            f"One with {names.spelt(most)} kept {percent(lines.loc[most, 'kept'])} of its gain in "
            f"log loss, with an AUROC of {scores(most)}."
        )


def _draw_sizes(axes: "Axes", data: pd.DataFrame) -> None:
    plots.band(axes, data["size"], data["low"], data["high"], plots.BLUE)
    axes.plot(data["size"], data["value"], "o-", color=plots.BLUE, markersize=3.5)
    axes.axhline(data["full"].iloc[0], color=plots.ORANGE, linestyle="--", linewidth=1)
    marked = data[data["is_marked"]]
    axes.plot(marked["size"], marked["value"], "o", color="black", fillstyle="none", markersize=9)
    axes.set_xticks(data["size"][:: 1 + len(data) // 16])


def sizes_summary(sizes: Sizes) -> dict[str, Any]:
    """Return `by_size` of the summary."""
    return {
        "enough": sizes.enough,
        "required": list(sizes.required),
        "full": {name: found._asdict() for name, found in sizes.full.items()},
        "sizes": sizes.table.to_dict("records"),
        "searches": sizes.searches,
        "picked": sizes.picks.to_dict("records"),
    }
