"""The order of visits, and the columns that are carried along."""

import pytest

from EmphysemaSVMLib import EmphysemaSVMError, run_batch
from EmphysemaSVMLib.cohort.manifest import scans_listed
from EmphysemaSVMLib.cohort.visits import followed
from Testing.cohort.cohorts import contents, table, write_scans


def manifest_of(folder, visits):
    rows = "".join(f'{k},s,"{visit}",a.nrrd\n' for k, visit in enumerate(visits))
    (folder / "m.csv").write_text(f"id,subject,visit,image\n{rows}")
    return folder / "m.csv"


@pytest.mark.parametrize(
    "ordered",
    [
        "-1;0.5;9;10", "2020-12-31;2021-01-05;2021/2/1;20210301", "V2;Visit 3;v_10", "pre;post",
        "20 Jan 2021;March 15, 2022;2022-Apr-02;Dec 2022;03-Jan-23", "Baseline;V1;V2",
        "baseline;6 weeks;6 months;12m;Year 2", "0;M6;1.5 years", "T0;T1;T12", "baseline;follow-up",
    ],
)  # fmt: skip
def test_visits_with_one_possible_order_get_it(tmp_path, ordered):
    scans = scans_listed(manifest_of(tmp_path, ordered.split(";")[::-1]))
    first, *later = ordered.split(";")
    pairs = [(own.first.visit, own.second.visit) for own in followed(scans)["s"]]
    assert pairs == [(first, visit) for visit in later]


@pytest.mark.parametrize(
    "visits",
    ["15/03/2022;20/01/2021", "03.04.21;05.04.21", "2;nan", "V2;6 months", "12;1 year", "a;b",
     "screening;baseline", "baseline;day -7", "2021-02-31;2021-01-01"],
)  # fmt: skip
def test_other_visits_are_refused_before_any_work(tmp_path, visits):
    with pytest.raises(EmphysemaSVMError, match=r"not certain.*row 2.*row 3"):
        run_batch(manifest_of(tmp_path, visits.split(";")), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("same", [["1", "1.0"], ["12m", "1 year"], ["odd", "Odd"]])
def test_two_rows_of_one_visit_are_no_change(tmp_path, same):
    assert followed(scans_listed(manifest_of(tmp_path, same))) == {}


def test_a_later_visit_needs_one_first_visit(tmp_path):
    assert len(followed(scans_listed(manifest_of(tmp_path, "122")))["s"]) == 2
    with pytest.raises(EmphysemaSVMError, match=r"row 2 and .* row 3 are both the first"):
        followed(scans_listed(manifest_of(tmp_path, "112")))


def test_numbers_stay_numbers_and_identities_stay_out_unless_asked_for(cli, tmp_path):
    columns = {
        "FEV1 z": "-1.5", "sum": "-1+2", "scanner name": "Alpha", "birth weight": "3.1",
        "dose": "mg/kg/day", "PatientName": "Quill", "DOB": "1947-03-11", "MRN": "7734190",
        "Accession No.": "A55501", "who": "Quill^Zed", "report": "2019/Quill/notes/a",
    }  # fmt: skip
    write_scans(tmp_path, "a.nrrd")
    (tmp_path / "m.csv").write_text(
        f"image,{','.join(columns)}\na.nrrd,{','.join(columns.values())}"
    )
    command = "batch", tmp_path / "m.csv", "--out", tmp_path / "out"
    assert "patientname, dob, mrn, accession_no., who, report. To keep one" in cli(*command)[1]
    kept = "fev1_z", "sum", "scanner_name", "birth_weight", "dose"
    row, written = table(tmp_path / "out")["a"], b"".join(contents(tmp_path / "out").values())
    assert [row[name] for name in kept] == ["-1.5", "'-1+2", "Alpha", "3.1", "mg/kg/day"]
    assert not any(secret in written for secret in (b"Quill", b"1947-", b"7734190", b"A55501"))
    assert cli(*command, "--keep-column", "MRN")[0] == 0
    assert table(tmp_path / "out")["a"]["mrn"] == "7734190"
