"""A finished model: from a table with the right columns to risks, decisions and warnings."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from evenfold._core.labels import Label, find, label_key, label_text
from evenfold._core.schema import Kind, Schema
from evenfold._core.threads import spans
from evenfold._core.typing import Array, Floats, TableLike
from evenfold.model.card import Card
from evenfold.model.explain import contributions
from evenfold.model.predictor import Predictor
from evenfold.model.profile import Profile
from evenfold.model.reading import ModelReader, NewTable
from evenfold.model.rule import DecisionRule
from evenfold.tables import Conventions

_BLOCK_CELLS = 2_000_000
_MAIN_FEATURES = 3


@dataclass(frozen=True, repr=False)
class Model:
    """A calibrated model, as `run_study` makes it and `load_model` returns it.

    Its methods take a pandas or polars frame, whose columns are matched by name, in any order and
    letter case. Other columns are ignored.

    Attributes
    ----------
    recipe : str
        The name of the candidate that was chosen.
    target : str
    patient : str or None
        The names of the outcome and patient columns in the training table.
    labels : tuple
        The classes, in the order of the risks.
    schema : Schema
        The columns that it needs, with `profiles` summarising each in training.
    rule : DecisionRule
        How risks become a predicted class.
    conventions : Conventions
        How the training table was read, which holds for new tables too.
    predictor : Predictor
        The named members that give the risks, and their calibration.
    card : Card or None
        On whom it was built, and how well it did. A file of format 1 has none.
    """

    recipe: str
    target: str
    patient: str | None
    labels: tuple[Label, ...]
    schema: Schema
    profiles: tuple[Profile, ...]
    rule: DecisionRule
    conventions: Conventions
    predictor: Predictor
    card: Card | None = None

    def __repr__(self) -> str:
        return f"<Model of {self.target!r} by {self.recipe}, on {len(self.profiles)} columns>"

    @property
    def classes_(self) -> Array:
        """The class labels, in the order of `predict_proba`'s columns."""
        return np.array(self.labels, dtype=object if isinstance(self.labels[0], str) else None)

    @property
    def threshold(self) -> float | None:
        """The risk of the positive class at which it is predicted, if the rule has one."""
        return self.rule.threshold

    @property
    def reader(self) -> ModelReader:
        """What reads a new table as the training table was read."""
        return ModelReader(self.schema, self.profiles, self.patient, self.conventions)

    def predict_proba(self, table: TableLike) -> Floats:
        """Return each row's risk of each class."""
        return self.risks(self.encode(self.reader.tidied(table)))

    def predict(self, table: TableLike) -> Array:
        """Return each row's predicted class, by the saved rule."""
        return self.classes_[self.rule(self.predict_proba(table))]

    def predict_table(self, table: TableLike, *, explain: bool = False) -> pd.DataFrame:
        """Return what `evenfold predict` writes: patient, row, risks, predicted class and warnings.

        With `explain`, there are also the three columns that move each row's risk the most.
        """
        new = self.reader.read(table)
        frame = new.frame
        values = self.encode(frame)
        risks = self.risks(values)
        predicted = self.rule(risks)
        out = risk_table(self.labels, risks, predicted)
        out.insert(0, "row", new.row)
        out["warnings"] = self._warnings(new, values)
        if explain:
            of_class = predicted if len(self.labels) > 2 else self.rule.positive
            moves = self._contributions(values)[np.arange(len(values)), :, of_class]
            out = out.assign(**self._main_features(frame, moves))
        if self.patient is not None:
            given = [name for name in frame.columns if label_key(name) == label_key(self.patient)]
            out.insert(0, self.patient, frame[given[0]].to_numpy() if given else None, True)
        return out.set_axis(frame.index)

    def explain(self, table: TableLike, label: Label | None = None) -> pd.DataFrame:
        """Return how far each column moves each row's risk of a class from a typical patient's.

        The class is the positive one unless `label` names another. The typical patient has every
        column's training median or commonest level.
        """
        frame = self.reader.tidied(table)
        known = self.labels
        of_class = self.rule.positive if label is None else known.index(find(label, known, "class"))
        moves = self._contributions(self.encode(frame))[:, :, of_class]
        return pd.DataFrame(moves, index=frame.index, columns=self.schema.names)

    def importance(self, values: Floats) -> Floats:
        """Return the mean size of each column's contribution to the risks of encoded rows."""
        # Halved, because what one class gains the others lose.
        return np.asarray(np.abs(self._contributions(values)).sum(axis=2).mean(axis=0) / 2)

    def encode(self, frame: pd.DataFrame) -> Floats:
        """Encode the columns that the model needs, from a tidied frame."""
        return self.schema.encode(self.reader.needed(frame))

    def risks(self, values: Floats) -> Floats:
        """Return the risks of encoded rows."""
        risks = np.empty((len(values), len(self.labels)))
        for start, stop in spans(len(values), 1 + _BLOCK_CELLS // values.shape[1]):
            risks[start:stop] = self.predictor(values[start:stop])
        return risks

    def _contributions(self, values: Floats) -> Floats:
        return contributions(self.risks, values, np.array([p.typical for p in self.profiles]))

    def _warnings(self, new: NewTable, values: Floats) -> list[str]:
        cells = self.reader.needed(new.frame)
        given = cells.notna().to_numpy()
        notes: list[list[str]] = [[] for _ in range(len(values))]
        for unread in new.unread:
            notes[unread.row].append(str(unread))
        for at, (column, profile) in enumerate(
            zip(self.schema.columns, self.profiles, strict=True)
        ):
            if column.kind is Kind.CATEGORY:
                odd = given[:, at] & column.is_unlisted(values[:, at])
                fault = "unseen level of {}: {}"
            else:
                odd = profile.is_far(values[:, at])
                fault = "far outside the training range of {}: {} (check the units)"
            for row, cell in zip(np.flatnonzero(odd), cells.iloc[odd, at], strict=True):
                notes[row].append(fault.format(column.name, label_text(cell)))
        gaps = (~given).sum(axis=1)
        for row in np.flatnonzero(gaps > len(self.profiles) / 2):
            notes[row].append(f"mostly missing: {gaps[row]} of {len(self.profiles)} values")
        return ["; ".join(note) for note in notes]

    def _main_features(self, frame: pd.DataFrame, moves: Floats) -> dict[str, Array]:
        cells, names = self.reader.needed(frame).to_numpy(dtype=object), np.array(self.schema.names)
        rows = np.arange(len(moves))
        out = {}
        ranked = np.argsort(-np.abs(moves), axis=1, kind="stable")[:, :_MAIN_FEATURES]
        for rank, column in enumerate(ranked.T, start=1):
            moved = moves[rows, column] != 0
            shown = ["" if pd.isna(cell) else label_text(cell) for cell in cells[rows, column]]
            out[f"feature_{rank}"] = np.where(moved, names[column], "")
            out[f"value_{rank}"] = np.where(moved, shown, "")
            out[f"contribution_{rank}"] = np.where(moved, moves[rows, column], np.nan)
        return out


def risk_table(labels: tuple[Label, ...], risks: Floats, predicted: Array) -> pd.DataFrame:
    """Lay out risks as a `p_<label>` column for each class, and then `predicted`."""
    texts = np.array([label_text(label) for label in labels], dtype=object)
    return pd.DataFrame(risks, columns="p_" + texts).assign(predicted=texts[predicted])
