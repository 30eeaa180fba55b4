"""Spacing, orientation and thickness as files state them, and running out of memory."""

import re

import numpy as np
import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import EmphysemaSVMError, detect, read_ct
from EmphysemaSVMLib.core.scan import THICKNESS_KEY, Acquisition, Scan
from EmphysemaSVMLib.io.segment_files import read_lung_mask
from Testing.io.odd_files import FORM_CODES, patch
from Testing.io.studies import save, slices_of, write_series


@pytest.fixture
def small(phantom):
    return phantom.image[::4, ::4, 8:14]


def written(image, path, change=lambda whole: whole):
    sitk.WriteImage(image, path)
    path.write_bytes(change(path.read_bytes()))
    return path


def facts(path):
    return Scan.of(read_ct(path)).acquisition


@pytest.mark.parametrize("spacing", [(700, 700, 5), (20, 20, 5), (1, 1, 5000), (7e-4, 7e-4, 0.02)])
def test_an_impossible_spacing(small, phantom, tmp_path, spacing):
    small.SetSpacing(spacing)
    write_series(small, tmp_path / "study")
    # With voxels missing, the spacing is named only if the header alone is judged.
    files = [
        written(small, tmp_path / f"ct.{suffix}", lambda whole: whole[:2000])
        for suffix in ("nrrd", "nii", "mha")
    ]
    for use, given in (
        *((read, file) for file in files for read in (read_ct, read_lung_mask)),
        (read_ct, tmp_path / "study"),
        (Scan.of, small),
        (lambda mask: detect(phantom.image, lung_mask=mask), small < -500),
    ):
        with pytest.raises(EmphysemaSVMError, match=r"impossible spacing.*The limits are"):
            use(given)


@pytest.mark.parametrize(
    "exhaust",
    [lambda *_: np.empty(2**60, np.uint8), lambda *_: sitk.Image([2**19] * 3, sitk.sitkInt16)],
    ids=["numpy", "itk"],
)
def test_running_out_of_memory(phantom_file, tmp_path, cli, monkeypatch, exhaust):
    with monkeypatch.context() as patched:
        patched.setattr(sitk.ImageFileReader, "Execute", exhaust)
        with pytest.raises(EmphysemaSVMError, match="Out of memory"):
            read_ct(phantom_file)
    monkeypatch.setattr(Scan, "of", exhaust)
    status, _, errors = cli("detect", phantom_file, "--out", tmp_path / "out")
    assert status == 1
    assert re.fullmatch("error: Out of memory.*\n", errors)


def test_files_that_state_an_orientation(small, tmp_path):
    write_series(small, tmp_path / "study")
    assert facts(tmp_path / "study").oriented
    for suffix in ("nrrd", "nii", "mha"):
        assert facts(written(small, tmp_path / f"ct.{suffix}")).oriented


def test_files_that_state_no_orientation(small, tmp_path):
    def only_spacings(whole):
        bare = re.sub(rb"(?m)^space.*\n", b"", whole, count=3)
        return bare.replace(b"encoding", b"spacings: 4 4 10\nencoding", 1)

    for path in (
        written(small, tmp_path / "ct.nrrd", only_spacings),
        written(small, tmp_path / "ct.mha", lambda whole: re.sub(rb"TransformM.*\n", b"", whole)),
        patch(written(small, tmp_path / "ct.nii"), FORM_CODES, "<2h", 0, 0),
        patch(written(small, tmp_path / "analyze.hdr"), 344, "4x"),
        written(small[:, :, 0], tmp_path / "ct.tif"),
        write_series(small, tmp_path / "study", ImageOrientationPatient=None)[0],
    ):
        scan = Scan.of(read_ct(path))
        assert not scan.acquisition.oriented, path.name
        assert "oriented" not in scan.as_json()


@pytest.mark.parametrize(
    ("stated", "mm"), [(b"2.50", 2.5), (b"9999", None), (b"0.00", None), (b"nan ", None)]
)
def test_thickness(small, tmp_path, stated, mm):
    field = b"thicknesses: nan nan %b\nencoding" % stated
    path = written(small, tmp_path / "ct.nrrd", lambda whole: whole.replace(b"encoding", field, 1))
    assert facts(path).thickness_mm == mm


@pytest.mark.parametrize(
    ("stated", "mm"), [(b"2.50", 2.5), (b"9999", None), (b"nan ", None), (b"2,5x", None)]
)
def test_the_thickness_of_unevenly_spaced_dicom(small, tmp_path, stated, mm):
    slices = slices_of(small, SliceThickness="7.77")
    for file in save(slices[:2] + slices[3:], tmp_path):
        file.write_bytes(file.read_bytes().replace(b"DS\4\0007.77", b"DS\4\0" + stated))
    assert facts(tmp_path).thickness_mm == mm
    small.SetMetaData(THICKNESS_KEY, stated.decode())
    assert Acquisition.of(small).thickness_mm == mm
