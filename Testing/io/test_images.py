"""NRRD, NIfTI, MetaImage and TIFF files."""

import gzip
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from EmphysemaSVMLib import EmphysemaSVMError, read_ct
from EmphysemaSVMLib.core.grid import check_layout
from EmphysemaSVMLib.core.scan import SYNTHETIC_KEY
from EmphysemaSVMLib.io.images import read_image
from Testing.io.studies import assert_same

FORMATS = [
    ("nrrd", False), ("nrrd", True), ("nii", False), ("nii.gz", True),
    ("mha", False), ("mha", True),
]  # fmt: skip


@pytest.fixture(scope="module")
def small(phantom):
    return phantom.image[::4, ::4, 8:14]


def written(image, path, compressed=False):
    sitk.WriteImage(image, path, compressed)
    return path


@pytest.mark.parametrize(
    ("suffix", "compressed"), [*FORMATS, ("mhd", True), ("nhdr", True), ("hdr", False)]
)
@pytest.mark.parametrize("pixel", [sitk.sitkInt16, sitk.sitkFloat32])
def test_formats_under_a_non_ascii_name(small, tmp_path, suffix, compressed, pixel):
    path = written(sitk.Cast(small, pixel), tmp_path / f"Ünï胸部.{suffix}", compressed)
    assert_same(read_ct(path), small)


def test_a_ct_loses_its_header_but_labels_keep_theirs(small, tmp_path):
    image = small[:, :, :]
    image.SetMetaData(SYNTHETIC_KEY, "true")
    image.SetMetaData("0010|0010", "Zebedee")
    path = written(image, tmp_path / "ct.nrrd")
    assert read_ct(path).GetMetaDataKeys() == (SYNTHETIC_KEY,)
    assert read_image(path).GetMetaData("0010|0010") == "Zebedee"


@pytest.mark.parametrize("suffix", ["nrrd", "nii.gz", "mha"])
def test_a_fourth_axis_is_refused_unless_of_length_one(small, tmp_path, suffix):
    path = tmp_path / f"ct.{suffix}"
    assert_same(read_ct(written(sitk.JoinSeries([small]), path)), small)
    with pytest.raises(EmphysemaSVMError, match="4D"):
        read_ct(written(sitk.JoinSeries([small, small]), path))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda image: sitk.Compose(image, image, image), "colour"),
        (lambda image: sitk.Cast(image, sitk.sitkUInt8), "8-bit"),
        (lambda image: sitk.Clamp(image + 1024, sitk.sitkUInt16), "rescale intercept"),
        (lambda image: sitk.Mask(image + 1024, image > -900, -2000), "rescale intercept"),
        (lambda image: sitk.Abs(image) / 300.0, "MR image, PET"),
    ],
)
def test_what_is_not_hounsfield_units(small, tmp_path, change, cause):
    with pytest.raises(EmphysemaSVMError, match=cause):
        read_ct(written(change(small), tmp_path / "ct.nrrd"))


@pytest.mark.parametrize(("suffix", "compressed"), FORMATS)
@pytest.mark.parametrize("kept", [0, 0.005, 0.5, 0.99])
def test_a_truncated_file_is_refused_quietly(small, tmp_path, capfd, suffix, compressed, kept):
    path = written(small, tmp_path / f"ct.{suffix}", compressed)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(EmphysemaSVMError, match="truncated"):
        read_ct(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("suffix", ["nrrd", "nii.gz", "mha"])
def test_damage_inside_compressed_voxels(small, tmp_path, capfd, suffix):
    path = written(small, tmp_path / f"ct.{suffix}", True)
    whole = path.read_bytes()
    path.write_bytes(whole[:9000] + bytes(20) + whole[9020:])
    with pytest.raises(EmphysemaSVMError, match="damaged"):
        read_ct(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("suffix", "strip"),
    [
        ("nrrd", lambda whole: re.sub(rb"(?m)^space.*\n", b"", whole, count=3)),
        ("mha", lambda whole: re.sub(rb"ElementSpacing.*\n", b"", whole, count=1)),
        ("nii", lambda whole: whole[:80] + bytes(12) + whole[92:]),
    ],
)
def test_no_spacing_is_refused_in_a_ct_only(small, tmp_path, suffix, strip):
    path = written(small, tmp_path / f"ct.{suffix}")
    path.write_bytes(strip(path.read_bytes()))
    with pytest.raises(EmphysemaSVMError, match="no spacing"):
        read_ct(path)
    assert read_image(path).GetSize() == small.GetSize()


def test_a_tiff_needs_a_resolution(small, tmp_path):
    plane, path = small[:, :, 0], tmp_path / "slice.tif"
    image = read_ct(written(plane, path))
    assert image.GetSpacing() == pytest.approx((4, 4))
    assert np.array_equal(sitk.GetArrayViewFromImage(image), sitk.GetArrayViewFromImage(plane))
    for stated in ({}, {"dpi": (72, 72)}):
        Image.fromarray(sitk.GetArrayFromImage(plane).astype(np.float32)).save(path, **stated)
        with pytest.raises(EmphysemaSVMError, match="no spacing"):
            read_ct(path)


def test_no_permission(phantom_file, monkeypatch):
    def deny(*arguments):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(Path, "open", deny)
    for read in (read_ct, read_image):
        with pytest.raises(EmphysemaSVMError, match="Permission denied"):
            read(phantom_file)


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_the_size_limit_is_applied_from_the_header(small, tmp_path):
    check_layout((1024, 1024, 1500), 1)
    huge = b"30000 30000 30000"
    paths = [written(small, tmp_path / f"ct.{suffix}") for suffix in ("nrrd", "mha", "nii.gz")]
    for path in paths[:2]:
        path.write_bytes(path.read_bytes().replace(b"80 64 6", huge, 1))
    whole = gzip.decompress(paths[2].read_bytes())
    paths[2].write_bytes(gzip.compress(whole[:42] + struct.pack("<3h", *[30000] * 3) + whole[48:]))
    script = """
import resource, sys
from EmphysemaSVMLib import EmphysemaSVMError, read_ct
held = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (held + 2**28,) * 2)
for path in sys.argv[1:]:
    try:
        read_ct(path)
    except EmphysemaSVMError as error:
        print(error)
"""
    root = Path(__file__).parents[2]
    output = subprocess.check_output([sys.executable, "-c", script, *paths], cwd=root, text=True)
    assert output.count("the limit is") == 3


def test_nrrd_compressed_as_several_streams(small, tmp_path):
    path = written(small, tmp_path / "ct.nrrd")
    header, voxels = path.read_bytes().split(b"\n\n", 1)
    streams = gzip.compress(voxels[:1000]) + gzip.compress(voxels[1000:])
    path.write_bytes(header.replace(b"encoding: raw", b"encoding: gzip") + b"\n\n" + streams)
    assert_same(read_ct(path), small)
