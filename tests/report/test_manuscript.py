"""The files of a manuscript, read back."""

import io
import re
import shutil
import struct
from pathlib import Path

import docx
import numpy as np
import pandas as pd
import paper_support as cases
import pytest
from paper_support import said, titled
from support import QUICK, clinic, lacking

from evenfold import EvenfoldError, EvenfoldWarning, load_study, run_study
from evenfold.api.manuscript import write_manuscript
from evenfold.report import scripts
from evenfold.report.figure import Figure
from evenfold.report.manuscript import manuscript
from evenfold.report.manuscript.labels import with_small_counts
from evenfold.report.plots import Stroke, bars
from evenfold.report.render.columns import fit
from evenfold.sampling import SAMPLERS
from evenfold.study.candidates import catalogue

MARKUP = '=<w:p/>&"\x0b\ufffe'


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("paper"), clinic(300).rename(columns={"age": MARKUP})
    frame.loc[:5, "outcome"] = None
    options = {**QUICK, "models": "linear", "samplers": "smote", "baseline": "glucose"}
    run_study(frame, "outcome", subgroup="smoker", **options).save(folder)
    word = docx.Document(write_manuscript(folder))
    return folder, word, "\n".join(paragraph.text for paragraph in word.paragraphs)


def test_each_table_is_in_word_with_three_rules_and_in_csv(paper):
    folder, word, _ = paper
    tables = manuscript(load_study(folder).record).tables.values()
    assert len(tables) == len(word.tables) == len(list((folder / "tables").iterdir()))
    for table, grid in zip(tables, word.tables, strict=True):
        rows = [
            [" ".join(cell.text.replace("−", "-").split()) for cell in row.cells]
            for row in grid.rows
        ]
        for own, printed in zip(table.cells.to_numpy(), rows[1:], strict=True):
            assert "<w:p/>" in str(own) or [" ".join(cell.split()) for cell in own] == printed
        sides = re.findall(r"<w:(\w+) w:val=\"single\"", grid._tbl.xml)
        assert (sides.count("top"), sides.count("bottom"), len(sides)) == tuple(
            k * len(rows[0]) for k in (1, 2, 3)
        )
    csv = pd.read_csv(next((folder / "tables").glob("table-1-*")), dtype=str, keep_default_na=False)
    assert csv["Predictor"].str.startswith("'=<w:p/>").any()
    assert any(row.cells[0].text.startswith('=<w:p/>&"') for row in word.tables[0].rows)


def test_figures_are_printed_at_a_journals_width_and_notes_are_marked(paper):
    folder, word, _ = paper
    captions = [p.text for p in word.paragraphs if p.style.name == "Caption"]
    assert word.element.xml.count("SEQ ") == len(captions) - 2
    pictures = sorted((folder / "figures").glob("*.png"))
    assert len(pictures) == len(word.inline_shapes) == len(list((folder / "figures").glob("*.svg")))
    assert {round(shape.width.mm) for shape in word.inline_shapes} == {85, 170}
    content = pictures[0].read_bytes()
    (per_metre,) = struct.unpack_from(">I", content, content.index(b"pHYs") + 4)
    assert round(per_metre * 0.0254) == 300
    runs = [run for paragraph in word.paragraphs for run in paragraph.runs]
    assert all(
        bool(run.font.highlight_color) == run.text.startswith("[For the author") for run in runs
    )


def test_no_two_lines_differ_by_colour_alone():
    assert len({Stroke.numbered(k).dashes for k in range(8)}) == 8
    for kind in ("combined", "comparison", "update"):
        for axes in titled(cases.paper(kind), "(Calibration, d|Discrimination, c)").plot().axes:
            looks = [
                (
                    str(line._unscaled_dash_pattern),
                    line.get_linestyle(),
                    line.get_marker(),
                    line.get_linewidth(),
                )
                for line in axes.lines
            ]
            assert len(set(looks)) == len(looks)


def test_no_word_or_number_is_broken_however_wide_the_table():
    header = ["Sex", *["AUROC", "Sensitivity", "Specificity"] * 5]
    lines = [header, ["Female", *["0.81 (0.77 to 0.85)"] * 15]]
    layouts = list(fit(lines, [0], 56))
    assert [k for layout in layouts for k in layout.columns[1:]] == list(range(1, 16))
    for layout in layouts:
        assert layout.widths.sum() == pytest.approx(56)
        assert layout.widths[0] > scripts.width("Female") + 1
        assert layout.widths[1:].min() > scripts.width("(0.77 to 0.85)") + 1


def test_a_character_that_no_font_has_brings_a_message(tmp_path, monkeypatch):
    monkeypatch.setattr(scripts, "_other_fonts", lambda: iter(()))
    figure = Figure("sizes", pd.DataFrame({"name": ["年龄"], "size": [1.0]}), bars, "")
    with pytest.warns(EvenfoldWarning, match="has 年 龄.* Install Noto Sans CJK"):
        figure.save(tmp_path / "a.png")


def test_chinese_is_drawn_with_a_font_of_the_machine():
    if scripts.fonts_for("年龄").lacking:
        lacking("no Chinese font is installed")
    drawn = []
    for name in ("年龄", "性别"):  # As boxes, they would be the same.
        file = io.BytesIO()
        Figure("sizes", pd.DataFrame({"name": [name], "size": [1.0]}), bars, "").save(file, "png")
        drawn.append(file.getvalue())
    assert drawn[0] != drawn[1]


def test_numbers_keep_their_places_beside_arabic():
    mark = "\N{LEFT-TO-RIGHT MARK}"
    assert (
        scripts.in_reading_order("مدة المتابعة 1.5 (1 to 2)")
        == f"{mark}مدة المتابعة{mark} 1.5 (1 to 2)"
    )
    assert scripts.in_reading_order("年龄 1.5") == "年龄 1.5"


def test_the_command_takes_several_folders_and_a_dictionary(run, monkeypatch):
    drafted = []
    monkeypatch.setattr(
        "evenfold.api.manuscript.write_figures",
        lambda d, draft: drafted.append(d) or draft.mkdir(exist_ok=True) or {},
    )
    monkeypatch.setattr(
        "evenfold.api.manuscript.write_word", lambda *given: given[-1].write_text("")
    )
    cases.study().save("s")
    cases.validation().save("v")
    Path("d.csv").write_text("name,label\ngout,Incident gout\n")
    assert run("manuscript s v --dictionary d.csv")[0] == 0
    assert drafted[0].title.endswith("external validation of a model to predict incident gout")
    assert write_manuscript(cases.study(), "v") == Path("v/manuscript.docx")
    assert drafted[1].title == cases.paper("combined").title
    Path("d.csv").write_text("name,label\nother,Other\n")
    assert "names none of the columns" in run("manuscript s --force --dictionary d.csv")[2]
    assert "There is no study in 'w'" in run("manuscript s w --force")[2]
    cases.validation().save("v", force=True)
    assert Path("v/superseded-1/manuscript.docx").exists()


def test_a_group_with_few_events_is_joined_and_can_be_shown_without_a_refit():
    table = cases.followed(500, 4)
    table.loc[
        (table["serumUrate"] < 5.4) & (table["status"] == "Relapse") & (table.index > 80), "status"
    ] = "Dead"
    result = run_study(
        table, "status", time="months", horizon=24, positive="Relapse", models="linear", repeats=1
    )
    figure = result.figures["incidence"]
    assert figure.data["series"].unique().tolist() == [
        "Lowest and second quarters",
        "Third quarter",
        "Highest quarter",
    ]
    assert "joined to its neighbour" in figure.caption
    assert result.tables["risk_groups"].data["events"].min() >= 5
    in_full = titled(
        manuscript(with_small_counts(result.record)), "Predicted and observed risk"
    ).data
    assert 0 < in_full["events"][0] < 5
    assert in_full["events"].sum() == len(table.query("status == 'Relapse' and months <= 24"))


def test_a_temporal_study_of_several_classes():
    frame = clinic(600, classes=4).assign(year=np.arange(600) % 6 + 2010)
    result = run_study(frame, "outcome", period="year", from_=2014, **{**QUICK, "models": "linear"})
    document = manuscript(result.record)
    assert "temporal validation" in document.title
    later = frame.query("year >= 2014")["outcome"]
    assert titled(document, "Flow").data["rows"].tolist() == [
        600,
        400,
        200,
        *later.value_counts().sort_index(),
    ]
    assert "the mean AUROC was" in said(document, "abstract")


def test_an_edited_manuscript_is_never_lost(paper, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "evenfold.api.manuscript.write_figures", lambda _, draft: draft.mkdir(exist_ok=True) or {}
    )
    monkeypatch.setattr(
        "evenfold.api.manuscript.write_word", lambda *given: given[-1].write_text("new")
    )
    folder = shutil.copytree(paper[0], tmp_path / "study")
    (folder / "manuscript.docx").write_text("my edits")
    with pytest.raises(EvenfoldError, match="force=True"):
        write_manuscript(folder)
    write_manuscript(folder, force=True)
    assert (folder / "manuscript.docx").read_text("utf-8") == "new"
    assert (folder / "superseded-1" / "manuscript.docx").read_text("utf-8") == "my edits"
    assert list((folder / "superseded-1" / "figures").iterdir())


@pytest.mark.parametrize("name", [*SAMPLERS, "pearson", "bart", "c45", "rusboost", "bagged-cart"])
def test_every_sampler_and_published_model_gives_its_source(name):
    sources = catalogue.sources(name)
    assert sources
    assert all(re.fullmatch(r"[A-Z][^>=]* (19|20)\d\d\b.*\.", source) for source in sources)
