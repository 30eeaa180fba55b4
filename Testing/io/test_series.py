"""Studies with several series, series with several passes, and series that were scattered."""

import pytest
import SimpleITK as sitk
from pydicom import uid
from pydicom.pixels.decoders.base import get_decoder

from EmphysemaSVMLib import EmphysemaSVMError, read_ct
from EmphysemaSVMLib.core.scan import Acquisition
from Testing.cohort.cohorts import small_phantom, table
from Testing.io.studies import assert_same, compress, save, slices_of, write_series

SERIES = {"SeriesInstanceUID": "2.25.2"}


@pytest.fixture(scope="module")
def small(phantom):
    return phantom.image[::4, ::4, :]


def test_a_series_uid_for_each_slice_is_one_series(small, tmp_path):
    scattered = {"SeriesInstanceUID": lambda _: uid.generate_uid(), "StudyInstanceUID": "2.25.1"}
    write_series(small, tmp_path, **scattered)
    assert_same(read_ct(tmp_path), small)
    write_series(small + 5, tmp_path, SeriesNumber=3, **scattered)
    assert_same(read_ct(tmp_path, "3"), small + 5)


def test_single_slices_of_several_studies_are_not_one_series(small, tmp_path):
    for index in range(4):
        write_series(small[:, :, index : index + 1], tmp_path)
    with pytest.raises(EmphysemaSVMError, match="holds 4 CT series"):
        read_ct(tmp_path)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"AcquisitionNumber": 1}, {"AcquisitionNumber": 2}),
        ({"TemporalPositionIdentifier": 1}, {"TemporalPositionIdentifier": 2}),
        ({"AcquisitionTime": "101500"}, {"AcquisitionTime": "101545"}),
        ({}, {"InstanceNumber": lambda index: 99 - index}),
    ],
)
def test_two_passes_in_one_series_are_listed_and_picked(small, tmp_path, first, second):
    write_series(small, tmp_path, **SERIES, **first)
    write_series(small + 9, tmp_path, **SERIES, **second)
    for wanted in (None, "2", "thinnest"):
        with pytest.raises(EmphysemaSVMError, match=r"acquisitions.*2a \(24 slices.*; 2b \(24"):
            read_ct(tmp_path, wanted)
    assert_same(read_ct(tmp_path, "2a"), small)
    assert_same(read_ct(tmp_path, "2b"), small + 9)


def test_a_copy_of_a_pass_is_no_second_pass(small, tmp_path):
    for number in (1, 2):
        write_series(small, tmp_path, **SERIES, AcquisitionNumber=number)
    assert_same(read_ct(tmp_path), small)


@pytest.mark.parametrize(
    ("soft", "sharp"),
    [("B31f", "B70f"), ("STANDARD", "LUNG"), ("B", "YB"), (["Br40d", "3"], "Bl57d")],
)
def test_rules_pick_among_reconstructions(small, tmp_path, soft, sharp):
    thin = sitk.Expand(small, (1, 1, 2))
    write_series(thin, tmp_path, SeriesNumber=2, ConvolutionKernel=sharp)
    write_series(small, tmp_path, SeriesNumber=3, ConvolutionKernel=soft)
    write_series(small, tmp_path, SeriesNumber=4, ConvolutionKernel=sharp)
    write_series(sitk.DICOMOrient(thin, "LIP"), tmp_path, SeriesNumber=5, ConvolutionKernel=soft)
    name = soft if isinstance(soft, str) else soft[0]
    rules = "thinnest", "softest", f"kernel={name.lower()}", f"kernel={sharp}"
    assert [Acquisition.of(read_ct(tmp_path, rule)).series for rule in rules] == [*"2332"]
    with pytest.raises(EmphysemaSVMError, match="has no CT series kernel=Q"):
        read_ct(tmp_path, "kernel=Q")


def test_a_ct_kernel_of_unknown_sharpness_is_not_guessed_at(small, tmp_path):
    for number, name in enumerate(["B30f", "Velvet"]):
        write_series(small, tmp_path, SeriesNumber=number, ConvolutionKernel=name)
    with pytest.raises(EmphysemaSVMError, match="cannot tell apart"):
        read_ct(tmp_path, "softest")


def test_a_batch_follows_its_rule_and_records_the_choice(cli, tmp_path):
    for number, name in ((2, "B70f"), (3, "B30f")):
        write_series(
            small_phantom().image, tmp_path / "a", SeriesNumber=number, ConvolutionKernel=name
        )
    (tmp_path / "m.csv").write_text("id,image,series\nruled,a,\nnamed,a,2")
    assert (
        cli("batch", tmp_path / "m.csv", "--out", tmp_path / "out", "--series", "softest")[0] == 0
    )
    assert [(r["series"], r["ct_kernel"]) for r in table(tmp_path / "out").values()] == [
        ("3", "B30f"), ("2", "B70f"),
    ]  # fmt: skip
    assert (
        "no rule" in cli("batch", tmp_path / "m.csv", "--out", tmp_path / "b", "--series", "x")[2]
    )


def test_a_codec_is_read_through_its_plugin_or_the_package_is_named(small, tmp_path, monkeypatch):
    """The decoder of high-throughput JPEG 2000 takes the plain kind too, which stands in for it."""
    slices = [compress(each, "jpeg-2000") for each in slices_of(small[:, :, :3])]
    for each in slices:
        each.file_meta.TransferSyntaxUID = uid.HTJ2KLossless
    save(slices, tmp_path)
    assert_same(read_ct(tmp_path), small[:, :, :3])
    decoder = get_decoder(uid.HTJ2KLossless)
    monkeypatch.setattr(decoder, "_available", {})
    monkeypatch.setattr(decoder, "_unavailable", {"pylibjpeg": ("pylibjpeg-openjpeg>=2.0",)})
    with pytest.raises(EmphysemaSVMError, match="Install pylibjpeg-openjpeg"):
        read_ct(tmp_path)
