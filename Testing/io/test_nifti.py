"""NIfTI as other tools write it."""

import gzip
import struct

import numpy as np
import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import EmphysemaSVMError, read_ct
from EmphysemaSVMLib.core.grid import Grid, on_grid
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.io.images import read_image
from Testing.io.odd_files import FORM_CODES, SFORM, SLOPE, patch
from Testing.io.studies import assert_same


@pytest.fixture
def small(phantom, tmp_path):
    sitk.WriteImage(phantom.image[::4, ::4, 8:14], tmp_path / "ct.nii")
    return tmp_path / "ct.nii"


def sform(file):
    return np.frombuffer(file.read_bytes(), "<f4", 12, SFORM).reshape(3, 4).copy()


def set_sform(file, matrix, qform_code):
    return patch(patch(file, FORM_CODES, "<2h", qform_code, 2), SFORM, "<12f", *matrix.ravel())


@pytest.mark.parametrize("storage", ["LPS", "RAS", "LAS", "PIR", "SLA"])
@pytest.mark.parametrize("codes", [(1, 1), (1, 0), (0, 2)])
def test_a_sound_file_reads_as_itk_reads_it(small, storage, codes):
    image = sitk.DICOMOrient(sitk.ReadImage(small), storage)
    turn = np.reshape(sitk.Euler3DTransform((0, 0, 0), 0.1, 0.2, 0.3).GetMatrix(), (3, 3))
    image.SetDirection((turn @ np.reshape(image.GetDirection(), (3, 3))).ravel().tolist())
    image.SetOrigin((5, -7, 11))
    sitk.WriteImage(image, small)
    patch(patch(small, FORM_CODES, "<2h", *codes), SLOPE, "<2f", 0.5, -500)
    assert_same(read_ct(small), sitk.ReadImage(small))


@pytest.mark.parametrize("shape", ["2D", "layers"])
def test_other_shapes(small, shape):
    image = sitk.ReadImage(small)
    image = image[:, :, 0] if shape == "2D" else sitk.Compose(image, image + 1)
    sitk.WriteImage(image, small)
    assert_same(read_image(small, layered=True), image)


def test_a_stale_qform(chest, tmp_path):
    ct, mask = (
        chest.save(chest.hu, tmp_path / "ct.nii"),
        chest.save(chest.lungs, tmp_path / "m.nii"),
    )
    moved = sform(ct)
    moved[:, 3] += (10, -5, 10)
    scan = Scan.of(read_ct(set_sform(ct, moved, 1)))
    assert np.array_equal(scan.hu, chest.hu)
    assert np.array_equal(on_grid(read_image(set_sform(mask, moved, 0)), scan.grid), chest.lungs)


@pytest.mark.parametrize(("scale", "about"), [((-1, 1, 1, 1), "which way"), (1.2, "the size")])
def test_transforms_that_would_give_different_figures(small, scale, about):
    with pytest.raises(EmphysemaSVMError, match=f"two transforms.*disagree about {about}"):
        read_ct(set_sform(small, sform(small) * scale, 1))


@pytest.mark.parametrize("shear", [5e-4, 0.3])
def test_a_shear_is_kept(chest, tmp_path, shear):
    matrix = sform(ct := chest.save(chest.hu, tmp_path / "ct.nii"))
    matrix[1, 2] += shear * matrix[2, 2]
    scan = Scan.of(image := read_ct(set_sform(ct, matrix, 0)))
    assert np.array_equal(scan.hu, chest.hu)
    assert scan.grid.voxel_ml == pytest.approx(Grid.of(chest.image).voxel_ml, rel=1e-5)
    expected = matrix @ (0, 0, 9, 1) * (-1, -1, 1)
    assert image.TransformIndexToPhysicalPoint((0, 0, 9)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("order", "name"), [("<", "two.nii"), (">", "two.nii.gz")])
def test_nifti_2(chest, tmp_path, order, name):
    header = bytearray(544)
    for offset, layout, values in (
        (0, "i8s2h", (540, b"n+2\0\r\n\x1a\n", 4, 16)),
        (16, "8q", (3, *chest.image.GetSize(), 1, 1, 1, 1)),
        (104, "8dqd", (1, *chest.image.GetSpacing(), 1, 1, 1, 1, len(header), 1)),
        (344, "2i", (0, 1)),
        (400, "12d", sform(chest.save(chest.hu, tmp_path / "one.nii")).ravel()),
    ):
        struct.pack_into(order + layout, header, offset, *values)
    whole = header + chest.hu.astype(f"{order}i2").tobytes()
    (tmp_path / name).write_bytes(gzip.compress(whole, 1) if name.endswith("gz") else whole)
    assert_same(read_ct(tmp_path / name), chest.image)


def test_nan_padding_is_as_from_nrrd(chest, tmp_path):
    rows, columns = np.ogrid[-128:128, -128:128]
    padding = (chest.hu < -1500) | (np.hypot(rows + 0.5, columns + 0.5) > 128)
    hu = np.where(padding, np.nan, chest.hu).astype(np.float32)
    nifti, nrrd = (Scan.of(read_ct(chest.save(hu, tmp_path / f"ct.{s}"))) for s in ("nii", "nrrd"))
    assert np.array_equal(nifti.hu, nrrd.hu)
    assert nifti.hu[padding].max() < -1500
    assert np.array_equal(nifti.hu[~padding], chest.hu[~padding])


@pytest.mark.parametrize("suffix", ["nii", "nrrd"])
def test_nan_in_a_mask_is_background(tmp_path, suffix):
    path = tmp_path / f"mask.{suffix}"
    sitk.WriteImage(sitk.GetImageFromArray(np.array([[[1, np.nan], [np.inf, 2]]])), path)
    assert sitk.GetArrayFromImage(read_image(path)).ravel().tolist() == [1, 0, 0, 2]
