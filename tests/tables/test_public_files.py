import pytest
from support import MANIFEST, shared_file

from evenfold._core.labels import label_text
from evenfold.errors import EvenfoldError
from evenfold.tables import looks_like_dates, read_table, tidy

UNTIDY = {"as_saved/CTG.xls", "as_saved/messy_aki.xlsx"}


def class_counts(frame, entry):
    return {label_text(k): n for k, n in frame[entry["target"]].value_counts().items()}


@pytest.mark.parametrize("file", sorted(set(MANIFEST) - UNTIDY) or ["tables/pima.csv"])
def test_reads_to_the_manifests_rows_and_classes(file):
    path, entry = shared_file(file)
    frame = read_table(path, value_labels=False)
    assert len(frame) == entry["rows"]
    assert class_counts(frame, entry) == entry["class_counts"]
    again = tidy(frame)
    assert again.equals(frame)
    assert again.attrs["assumptions"] == frame.attrs["assumptions"]


def test_value_labels_are_the_text_that_sas_stored():
    spss = read_table(shared_file("as_saved/lowbwt.sav")[0])
    assert spss.equals(read_table(shared_file("as_saved/lowbwt.sas7bdat")[0]))


def test_diagnosis_codes_are_text():
    frame = read_table(shared_file("tables/diabetes_readmission.csv")[0])
    assert {"V57", "428", "250.83"} <= set(frame["diag_1"])


def test_ctg_reads_with_the_flags_that_its_messages_suggest():
    path, entry = shared_file("as_saved/CTG.xls")
    with pytest.raises(EvenfoldError, match=r"'Description'.*'Data'.*sheet='Raw Data'"):
        read_table(path)
    with pytest.raises(EvenfoldError, match="last_row=2128"):
        read_table(path, sheet="Data")
    for options in ({"sheet": "raw data"}, {"sheet": "Data", "last_row": 2128}):
        assert class_counts(read_table(path, **options), entry) == entry["class_counts"]


def test_the_teaching_sheet_reads_with_the_flags_that_its_messages_suggest():
    path, entry = shared_file("as_saved/messy_aki.xlsx")
    with pytest.raises(EvenfoldError, match=r"'19 but poor collection' in row 7.*numeric="):
        read_table(path)
    frame = read_table(path, numeric="DAY2GFR`")
    assert frame.shape == (20, 15)
    assert 19 in frame["DAY2GFR`"].tolist()
    assert looks_like_dates(frame["dob"])
    assert any("last_row=28" in note for note in frame.attrs["assumptions"])
    assert len(read_table(path, numeric="DAY2GFR`", last_row=28)) == entry["rows"]
