"""What earlier releases stored still opens, whole. The tables behind the samples are simulated."""

import json
from pathlib import Path

import pandas as pd
import pytest
from support import prose

from evenfold import load_study
from evenfold.model.export.about import description
from evenfold.report.manuscript import manuscript
from evenfold.report.sections.ratios import ratio_text
from evenfold.study.plan import planned, read_plan

STORED = Path(__file__).parent / "stored" / "0.1.0"
FOLDERS = sorted(path.parent for path in STORED.glob("*/record.zip"))


def holds(new, old):
    """Whether a summary has all that an earlier one had."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old or (old is None and new != new)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_study_gives_its_risks_and_its_summary_and_saves_again(folder, tmp_path):
    result, old = load_study(folder), json.loads((folder / "summary.json").read_text("utf-8"))
    risks = pd.read_csv(folder / "risks.csv")
    found = result.model.predict_table(pd.read_csv(folder / "rows.csv"))[risks.columns]
    pd.testing.assert_frame_equal(found, risks, rtol=1e-12)
    old["comparisons"].pop("score", None)  # Its limits rested on a handful of events.
    assert holds(result.summary, old)
    result.save(tmp_path)
    assert str(load_study(tmp_path).summary) == str(result.summary)
    assert "evenfold 0.1.0" in prose(manuscript(result.record))
    with pytest.warns(UserWarning, match="from evenfold 0.1.0"):
        assert planned({}, read_plan(folder / "plan.toml")).target == old["target"]


def test_an_old_record_gets_its_flow_and_makes_no_claim_that_it_lacks():
    result = load_study(STORED / "follow-up")
    assert "They leave out 202 rows" in prose(result.report)
    assert [step["rows"] for step in result.summary["flow"]] == [400, 400, 400, 198]
    assert "which left 198 patients in the evaluation" in prose(manuscript(result.record))
    assert "was tested for" not in prose(result.report)
    periods = load_study(STORED / "periods").summary
    assert (periods["developed_on"]["rows"], periods["flow"][-1]["rows"]) == (140, 60)
    assert "too few events to compare the model with the existing news" in prose(
        load_study(STORED / "classes").report
    )


@pytest.mark.parametrize(
    ("name", "ratio"), [("classes", "odds_ratio"), ("follow-up", "hazard_ratio")]
)
def test_an_old_records_ratios_are_still_shown_as_the_shrunk_ones_that_they_are(name, ratio):
    result = load_study(STORED / name)
    table, lines = result.tables[f"{ratio}s"], result.summary[f"{ratio}s"]
    printed = [ratio_text(line[ratio], line["low"], line["high"]) for line in lines]
    assert table.cells.iloc[:, -1].tolist() == printed
    assert (
        "credible intervals. Each is adjusted for the other predictors, and shrunk" in table.caption
    )
    text = prose(result.report) + prose(manuscript(result.record))
    assert not any(
        words in text for words in ("no shrinkage", "ratios are not", "Rubin", "crude ratio")
    )


def test_an_old_model_lends_another_horizon_none_of_the_first_ones_figures():
    model, rows = load_study(STORED / "follow-up").model, pd.read_csv(STORED / "follow-up/rows.csv")
    said = " ".join(description(model.by(24)).values())
    assert "Their risk" not in said
    assert "AUROC" not in said
    assert model.by(24).threshold < 0.6 * model.threshold
    flagged = [each.predict_table(rows)["predicted"] == "1" for each in (model, model.by(24))]
    assert (flagged[0] == flagged[1]).mean() > 0.9
