import csv
import json

import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import (
    EmphysemaSVMError,
    bundled_model,
    load_model,
    read_manifest,
    write_report,
    write_results,
)
from EmphysemaSVMLib.io.files import staged
from Testing.training.examples import write_manifest


@pytest.fixture
def manifest(tmp_path):
    return write_manifest(tmp_path)


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_train_then_evaluate_and_describe(cli, manifest, tmp_path):
    model, report = tmp_path / "model.esvm", tmp_path / "report"
    assert cli("train", manifest, "--out", model, "--from-scratch", "--report", report)[0] == 0
    assert json.loads((report / "training.json").read_text())["cross_validation"]["accuracy"] == 1
    plots = {"accuracy_contour", "support_vectors_contour", "roc", "confusion_matrix"}
    assert {file.stem for file in report.glob("*.png")} == plots
    assert json.loads(cli("evaluate", manifest, "--model", model, "--json")[1])["accuracy"] == 1
    assert "5-fold cross-validation over 6 subjects" in cli("model", model)[1]


def test_options_reach_the_model(cli, manifest, tmp_path):
    options = "--features sgldm,density --tile-size 16 --grey-levels 8 --window -1000 -500"
    options += " --kernel polynomial -C 2 --gamma 0.1 --delta 0.5 --degree 2 --from-scratch"
    assert cli("train", manifest, "--out", tmp_path / "m", *options.split())[0] == 0
    model = load_model(tmp_path / "m")
    assert model.method.feature_sets == ("sgldm", "density")
    assert (model.method.tile_px, model.method.window_hu) == (16, (-1000, -500))
    assert list(model.detector.parameters.values()) == ["polynomial", 2, 0.1, 0.5, 2]


def test_compare_gives_nine_rows(cli, manifest, tmp_path):
    status, printed, _ = cli("compare", manifest, "--out", tmp_path / "out", "--search", "quick")
    table = rows(tmp_path / "out" / "comparison.csv")
    assert status == 0 and printed.count("GLRLM") >= 3 and printed.count("instead of 10") == 1
    assert len({(row["features"], row["kernel"]) for row in table}) == 9
    assert all(0.5 <= float(row["accuracy"]) <= 1 and int(row["support_vectors"]) for row in table)


def test_features_are_named_and_text_stays_text(cli, manifest, tmp_path):
    manifest.write_text(manifest.read_text().replace(",001,", ",=1+1,"))
    assert cli("features", manifest, "--out", tmp_path / "f.csv", "--preset", "paper")[0] == 0
    table = rows(tmp_path / "f.csv")
    assert (len(table), len(table[0])) == (24, 4 + 44)
    assert 0 < float(table[0]["glrlm_run_percentage_45deg"]) <= 1
    assert [table[0]["subject"], table[4]["subject"]] == ["000", "'=1+1"]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace(",", ";").replace("\n", "\r\n"),
        lambda text: text.replace("image,subject,class", " Image , SUBJECT,Class,"),
        lambda text: "My study\n\n" + text.replace("\n", "\n,,\n"),
        lambda text: text.replace("/", "\\").replace(",", "\t"),
    ],
)
def test_a_manifest_reads_the_same_as_spreadsheets_save_it(manifest, resave):
    def content():
        return [(r.study, r.subject, r.tissue_class) for r in read_manifest(manifest).regions]

    expected = content()
    manifest.write_bytes(resave(manifest.read_text()).encode())
    assert content() == expected


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("images/3.nrrd", "images/gone.nrrd", "row 5: Cannot read"),
        ("3.nrrd,000,Emphysema", "3.nrrd,000,", 'row 5 must have either "labels" or "class"'),
        ("3.nrrd,000", "3.nrrd,", 'row 5 has no "subject"'),
        ("Emphysema", "NT", 'only one class, "normal"'),
        ("NT", "mild", "is normal lung"),
        ("NT", "w/o CLE", 'Assign it with --class "w/o CLE=CLASS"'),
        ("image,", "scan,", 'no column named "image"'),
    ],
)
def test_a_bad_manifest_is_explained_and_the_old_model_stays(cli, manifest, old, new, cause):
    manifest.write_text(manifest.read_text().replace(old, new))
    (model := manifest.parent / "model").write_bytes(earlier := bundled_model().to_bytes())
    status, _, error = cli("train", manifest, "--out", model, "--overwrite", "--from-scratch")
    assert status == 1 and cause in error and model.read_bytes() == earlier


def test_a_model_is_not_replaced_unasked(cli, manifest):
    (model := manifest.parent / "model").write_bytes(earlier := bundled_model().to_bytes())
    status, _, error = cli("train", manifest, "--out", model)
    assert status == 1 and "--overwrite" in error and model.read_bytes() == earlier


@pytest.mark.parametrize("command", ["train", "features"])
def test_the_manifest_is_never_replaced(cli, manifest, command):
    before = manifest.read_bytes()
    status, _, error = cli(command, manifest, "--out", manifest, "--overwrite")
    assert status == 1 and "would replace the input" in error and manifest.read_bytes() == before


@pytest.mark.parametrize("command", ["train", "compare", "features"])
def test_a_place_that_cannot_be_written_is_refused_before_any_work(cli, tmp_path, command):
    (file := tmp_path / "file").touch()
    status, _, error = cli(command, tmp_path / "not-read.csv", "--out", file / "out")
    assert status == 1 and "Cannot write to" in error


def test_a_report_is_replaced_only_on_request_and_then_wholly(tmp_path):
    with staged(tmp_path, last="roc.png") as scratch:
        (scratch / "roc.png").write_text("earlier")
    with pytest.raises(EmphysemaSVMError, match=r"roc\.png exists"):
        write_report({"test": None}, tmp_path)
    write_report({"test": None}, tmp_path, overwrite=True)
    assert [file.name for file in tmp_path.glob("[!.]*")] == ["training.json"]


def read_cells(manifest, cells, **classes):
    lines = [f"images/{index}.nrrd,{each}" for index, each in enumerate(cells)]
    manifest.write_text("\n".join(["image,subject,class", *lines]), encoding="utf-8")
    return [(r.subject, r.tissue_class) for r in read_manifest(manifest, classes).regions]


@pytest.mark.parametrize("name", ["Healthy control", "NT1", "without emphysema", "emphysema-free"])
def test_normal_lung_under_any_name_is_not_a_kind_of_emphysema(manifest, name):
    assert read_cells(manifest, [f"a,{name}"]) == [("a", "normal")]


@pytest.mark.parametrize(
    "name",
    ["emphysema with normal FEV1", "No visible emphysema", "emphysema absent", "clear", "0"],
)
def test_an_unsure_class_is_refused_until_it_is_assigned(manifest, name):
    with pytest.raises(EmphysemaSVMError, match=r"row 2: it is not certain .* Assign it with"):
        read_cells(manifest, [f"a,{name}"])
    assert read_cells(manifest, [f"a,{name}"], **{name: "Healthy"}) == [("a", "normal")]


def test_an_assignment_makes_no_disease_of_its_denial(manifest):
    assert read_cells(manifest, ["a,bullae"], bullae="bullae") == [("a", "bullae")]
    with pytest.raises(EmphysemaSVMError, match="would count as a kind of emphysema"):
        read_cells(manifest, ["a,clear"], clear="emphysema absent")


def test_case_and_spaces_make_no_new_class_or_subject(manifest):
    cells = ["P 1,Mild", "P\xa01,mild", "P  1,MILD", "P 1,Tumour"]
    assert read_cells(manifest, cells, tumour="Skip") == [("P 1", "Mild")] * 3


def test_a_misspelt_assignment_is_refused(manifest):
    with pytest.raises(EmphysemaSVMError, match='classes= names "mlid"'):
        read_cells(manifest, ["a,mild"], mlid="skip")


def test_a_training_manifest_has_the_optional_columns_of_a_cohorts(manifest):
    manifest.write_text("Image,Subject,Class,Lung mask\nimages/0.nrrd,a,NT,gone.nrrd")
    with pytest.raises(EmphysemaSVMError, match=r"gone\.nrrd"):
        read_manifest(manifest)


def test_labelmaps_and_segmentations_are_both_labels(phantom_file, painted, detection, tmp_path):
    sitk.WriteImage(painted["normal"] + 2 * painted["emphysema"], tmp_path / "labels.nii.gz")
    layers = sitk.Compose(painted["emphysema"], painted["normal"], painted["normal"])
    for layer, name in enumerate(["CL1", "Healthy", "w/o CLE"]):
        for key, value in {"Name": name, "Layer": layer, "LabelValue": 1}.items():
            layers.SetMetaData(f"Segment{layer}_{key}", str(value))
    sitk.WriteImage(layers, tmp_path / "mine.seg.nrrd")
    write_results(detection, tmp_path / "out")

    def read(labels, **classes):
        (tmp_path / "m.csv").write_text(f"image,subject,labels\n{phantom_file},a,{labels}")
        manifest = read_manifest(tmp_path / "m.csv", classes)
        return sorted(region.tissue_class for region in manifest.regions), manifest.notes

    assert read("labels.nii.gz") == (["emphysema"] * 4 + ["normal"] * 4, [])
    classes, (note,) = read("mine.seg.nrrd")
    assert classes == ["centrilobular"] * 4 + ["normal"] * 4 and '"w/o CLE"' in note
    assert read("mine.seg.nrrd", CL1="bullae", **{"w/o CLE": "skip"}) == (
        ["bullae"] * 4 + ["normal"] * 4,
        [],
    )
    assert len(set(read("out/emphysema.seg.nrrd")[0])) > 1
