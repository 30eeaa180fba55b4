import csv
import json

import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import load_model, read_manifest, write_results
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
    assert model.settings.feature_sets == ("sgldm", "density")
    assert (model.settings.tile_px, model.settings.window_hu) == (16, (-1000, -500))
    assert list(model.detector.parameters.values()) == ["polynomial", 2, 0.1, 0.5, 2]


def test_compare_gives_nine_rows(cli, manifest, tmp_path):
    status, printed, _ = cli("compare", manifest, "--out", tmp_path / "out", "--search", "quick")
    table = rows(tmp_path / "out" / "comparison.csv")
    assert status == 0 and printed.count("GLRLM") >= 3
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
        ("NT", "other", "is normal lung"),
        ("image,", "scan,", 'no column named "image"'),
    ],
)
def test_a_bad_manifest_is_explained_and_the_old_model_stays(cli, manifest, old, new, cause):
    manifest.write_text(manifest.read_text().replace(old, new))
    (model := manifest.parent / "model").write_text("earlier")
    status, _, error = cli("train", manifest, "--out", model, "--overwrite")
    assert status == 1 and cause in error and model.read_text() == "earlier"


def test_a_model_is_not_replaced_unasked(cli, manifest):
    status, _, error = cli("train", manifest, "--out", manifest)
    assert status == 1 and "--overwrite" in error


def test_labelmaps_and_segmentations_are_both_labels(phantom_file, painted, detection, tmp_path):
    sitk.WriteImage(painted["normal"] + 2 * painted["emphysema"], tmp_path / "labels.nii.gz")
    layers = sitk.Compose(painted["emphysema"], painted["normal"], painted["normal"])
    for layer, name in enumerate(["CLE", "Healthy", "tumour"]):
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
    assert classes == ["centrilobular"] * 4 + ["normal"] * 4 and '"tumour"' in note
    assert read("mine.seg.nrrd", CLE="bullae", tumour="skip") == (
        ["bullae"] * 4 + ["normal"] * 4,
        [],
    )
    assert len(set(read("out/emphysema.seg.nrrd")[0])) > 1
