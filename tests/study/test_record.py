"""A saved study comes back whole, without its table and without a patient's values."""

import io
import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from support import QUICK, clinic

from evenfold import EvenfoldError, load_study, read_table, run_study
from evenfold.study.fit import executors


def table(classes):
    frame = clinic(classes=classes).assign(who=[f"={n // 2:04d}q" for n in range(240)])
    frame["glucose"] += np.random.default_rng(0).random(240) / 1000
    return frame.assign(outcome=frame["outcome"].mask(frame.index == 3))


@pytest.fixture(scope="module", params=[2, 3])
def saved(request, tmp_path_factory):
    options = {**QUICK, "samplers": "smote", "repeats": 2, "patient": "who", "subgroup": "ward"}
    frame, folder = table(request.param), tmp_path_factory.mktemp("study")
    result = run_study(frame, "outcome", **options)
    result.save(folder)
    return frame, result, folder


def test_a_loaded_study_is_the_one_that_was_saved(saved, tmp_path, monkeypatch):
    frame, result, folder = saved
    monkeypatch.delattr(executors, "run_task")
    loaded = load_study(folder)
    loaded.save(tmp_path)
    for file in folder.iterdir():
        assert (tmp_path / file.name).read_bytes() == file.read_bytes(), file.name
    assert (loaded.chosen, loaded.findings) == (result.chosen, result.findings)
    pd.testing.assert_frame_equal(loaded.scores, result.scores)
    pd.testing.assert_frame_equal(
        *(study.predictions_of("smote + logistic", 1) for study in (loaded, result))
    )
    for name, figure in result.figures.items():
        pd.testing.assert_frame_equal(loaded.figures[name].data, figure.data)
    np.testing.assert_array_equal(*(s.model.predict_proba(frame) for s in (loaded, result)))


def test_the_record_holds_no_patients_value_or_identifier(saved):
    frame, _, folder = saved
    with zipfile.ZipFile(folder / "record.zip") as archive:
        text = archive.read("record.json").decode()
        arrays = [np.load(io.BytesIO(archive.read(name))) for name in archive.namelist()[1:]]
    numbers = np.concatenate([array.ravel() for array in arrays])
    assert not any(who in text for who in frame["who"])
    # A quartile can be some patient's value, but says nothing of whose.
    stored = frame["glucose"][frame["glucose"].isin(numbers)].dropna()
    assert len(stored) <= 12
    assert not {frame["glucose"].min(), frame["glucose"].max()} & set(stored)
    for column in ("age", "smoker"):
        values = np.sort(frame[column].drop(3))
        assert not any(
            np.array_equal(np.sort(a.ravel()), values.repeat(a.size // 239))
            for a in arrays
            if a.size
        )


def test_the_record_alone_gives_the_report(saved, tmp_path):
    _, result, folder = saved
    shutil.copy(folder / "record.zip", tmp_path)
    loaded = load_study(tmp_path)
    assert loaded.html == result.html
    assert "who" not in loaded.predictions
    with pytest.raises(EvenfoldError, match="lacks its model"):
        loaded.model.predict(clinic())


def test_a_folder_with_no_study_or_a_mixed_one_is_refused(saved, tmp_path):
    with pytest.raises(EvenfoldError, match="no study"):
        load_study(tmp_path)
    run_study(clinic(), "outcome", **QUICK).save(tmp_path)
    shutil.copy(saved[2] / "model.evenfold", tmp_path)
    with pytest.raises(EvenfoldError, match="not that of the study"):
        load_study(tmp_path)
    (tmp_path / "record.zip").write_bytes((saved[2] / "record.zip").read_bytes()[:-99])
    with pytest.raises(EvenfoldError, match="damaged"):
        load_study(tmp_path)


def test_what_the_reader_assumed_is_in_the_report_and_the_summary(tmp_path):
    frame = clinic()
    frame["glucose"] = frame["glucose"].astype(object).mask(frame["glucose"] < 85, "<85")
    frame.to_csv(tmp_path / "t.csv", sep=";", index=False)
    run_study(read_table(tmp_path / "t.csv"), "outcome", **QUICK).save(tmp_path / "s")
    findings = json.loads((tmp_path / "s" / "summary.json").read_text("utf-8"))["findings"]
    assert sum("'<85'" in finding["message"] for finding in findings) == 1
    assert any("semicolons" in finding["message"] for finding in findings)
    assert "&lt;85" in (tmp_path / "s" / "report.html").read_text("utf-8")
