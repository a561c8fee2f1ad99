import io
import json
import zipfile
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import QUICK, clinic

from evenfold import EvenfoldError, load_model, run_study, save_model
from evenfold._core import limits
from evenfold.model.file.archive import STEPS
from evenfold.model.predictor import Predictor
from evenfold.model.steps import Function
from evenfold.outcomes import Outcome
from evenfold.study.candidates import catalogue
from evenfold.study.fit.rows import Rows
from evenfold.study.fit.training import TrainingSet

# Written by release 0.1 from simulated rows, and kept for good: they must never be regenerated.
FORMAT_1 = Path(__file__).parent / "format-1"
KEPT = sorted(path.stem for path in FORMAT_1.glob("*.evenfold"))


@pytest.mark.parametrize("name", KEPT)
def test_format_1_files_give_the_risks_that_they_gave(name):
    expected = json.loads((FORMAT_1 / "risks.json").read_text("utf-8"))[name]
    found = load_model(FORMAT_1 / f"{name}.evenfold").predict_table(
        pd.read_csv(FORMAT_1 / "rows.csv")
    )
    pd.testing.assert_frame_equal(
        found[list(expected)], pd.DataFrame(expected), check_dtype=False, atol=1e-9, rtol=0
    )


@pytest.mark.parametrize("name", KEPT)
def test_a_format_1_file_is_saved_again_whole(name, tmp_path):
    old, rows = load_model(FORMAT_1 / f"{name}.evenfold"), pd.read_csv(FORMAT_1 / "rows.csv")
    save_model(old, tmp_path / "m")
    new, stored = load_model(tmp_path / "m"), json.loads(entries(name)["model.json"])["model"]
    np.testing.assert_array_equal(new.predict_proba(rows), old.predict_proba(rows))
    assert (new.recipe, list(new.conventions.missing)) == (stored["recipe"], stored["missing"])
    assert (new.schema, new.profiles, new.rule) == (old.schema, old.profiles, old.rule)


def test_a_model_names_its_parts_and_carries_its_card(tmp_path):
    result = run_study(clinic(), "outcome", **{**QUICK, "models": "blend"})
    save_model(result.model, tmp_path / "m")
    model = load_model(tmp_path / "m")
    members = model.predictor.members
    assert [m.name for m in members] == [m.name for m in catalogue.model("blend").members]
    assert sum(member.weight for member in members) == pytest.approx(1)
    assert (model.card.patients, model.card.counts) == (240, (60, 180))
    assert model.card.estimate["auroc"] == result.estimate["auroc"]


def test_a_part_that_a_later_release_adds_asks_for_an_upgrade(tmp_path):
    contents = entries("linear")
    document = json.loads(contents["model.json"])
    document["model"]["forecast"] = 1
    with pytest.raises(EvenfoldError, match=r"later release.*'forecast'.*Upgrade"):
        load_model(write(tmp_path / "m", {**contents, "model.json": json.dumps(document)}))


def test_the_kept_files_hold_every_kind_of_step_that_format_1_had():
    documents = "".join(entries(name)["model.json"].decode() for name in KEPT)
    later = {"equation", "hazards", "incidence"}
    assert all(f'"step": "{step}"' in documents for step in STEPS.keys() - later)
    assert all(f'"function": "{function}"' in documents for function in Function)


@cache
def template(classes):
    return run_study(clinic(60, classes), "outcome", **QUICK).model


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", [name for name in catalogue.MODELS if name != "blend"])
def test_every_model_saves_and_loads_with_equal_risks(name, classes, tmp_path):
    frame = clinic(48, classes)
    model = template(classes)
    fresh = model.schema.encode(clinic(60, classes, seed=1)[model.schema.names])
    y = pd.factorize(frame["outcome"], sort=True)[0]
    rows = Rows(
        model.schema.encode(frame[model.schema.names]),
        model.schema.is_category,
        Outcome.numbered(y, classes),
        np.arange(48),
    )
    fitted = TrainingSet(rows, (), catalogue.sampler("none"), (0,)).fit(catalogue.model(name))
    save_model(replace(model, predictor=Predictor((fitted.exported(rows.values),))), tmp_path / "m")
    np.testing.assert_allclose(
        load_model(tmp_path / "m").predictor.risks(fresh), fitted(fresh), atol=2e-6
    )


def entries(name):
    with zipfile.ZipFile(FORMAT_1 / f"{name}.evenfold") as archive:
        return {entry: archive.read(entry) for entry in archive.namelist()}


def write(path, contents):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return path


def npy(array, **options):
    stream = io.BytesIO()
    np.save(stream, array, **options)
    return stream.getvalue()


def test_a_newer_format_is_refused_as_such(tmp_path):
    with pytest.raises(EvenfoldError, match=r"format 4.*Upgrade"):
        load_model(write(tmp_path / "m", {"model.json": json.dumps({"format": 4})}))


@pytest.mark.parametrize(
    "damage",
    [
        lambda array: npy(array + 1),
        lambda array: npy(array[1:]),
        lambda array: npy(array.astype(object), allow_pickle=True),
        lambda array: npy(array)[:-3],
    ],
)
def test_damage_to_any_array_is_refused_or_harmless(damage, tmp_path):
    contents, rows = entries("blend"), pd.read_csv(FORMAT_1 / "rows.csv")
    expected, refused = load_model(FORMAT_1 / "blend.evenfold").predict_proba(rows), 0
    for name in contents.keys() - {"model.json"}:
        path = write(
            tmp_path / "m", {**contents, name: damage(np.load(io.BytesIO(contents[name])))}
        )
        try:
            np.testing.assert_allclose(load_model(path).predict_proba(rows), expected)
        except EvenfoldError:
            refused += 1
    assert refused > len(contents) * 0.7


@settings(max_examples=200)
@given(st.data())
def test_a_changed_document_loads_or_is_refused_clearly(tmp_path_factory, data):
    contents = entries(data.draw(st.sampled_from(KEPT)))
    document = parent = json.loads(contents["model.json"])
    while True:
        key = data.draw(
            st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent)))
        )
        if (
            not isinstance(parent[key], dict | list)
            or not parent[key]
            or not data.draw(st.integers(0, 7))
        ):
            break
        parent = parent[key]
    parent[key] = data.draw(
        st.sampled_from([None, -1, 10**30, 0.5, "arrays/0.npy", "chain", [], {}])
    )
    path = write(
        tmp_path_factory.getbasetemp() / "m", {**contents, "model.json": json.dumps(document)}
    )
    with suppress(EvenfoldError):
        risks = load_model(path).predict_proba(pd.read_csv(FORMAT_1 / "rows.csv"))
        np.testing.assert_allclose(risks.sum(axis=1), 1)


def test_other_files_are_refused(tmp_path, monkeypatch):
    whole = (FORMAT_1 / "blend.evenfold").read_bytes()
    for content in (b"", b"a,b\n1,2\n", whole[:-40], whole[:900] + b"\0" + whole[901:]):
        (tmp_path / "m").write_bytes(content)
        with pytest.raises(EvenfoldError, match="damaged, or is not"):
            load_model(tmp_path / "m")
    with pytest.raises(EvenfoldError, match="no model file"):
        load_model(tmp_path)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.Limit(1000, "bytes when unpacked"))
    with pytest.raises(EvenfoldError, match="the limit is 1,000"):
        load_model(FORMAT_1 / "blend.evenfold")
