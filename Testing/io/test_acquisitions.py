"""Series with several runs or passes, and the other pictures that share a study with a CT."""

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid

from EmphysemaSVMLib import EmphysemaSVMError, read_ct
from EmphysemaSVMLib.core.scan import Scan
from Testing.io.studies import assert_same, enhanced, save, slices_of, write_series

SERIES = {"SeriesInstanceUID": "2.25.2"}


@pytest.fixture(scope="module")
def small(phantom):
    return phantom.image[::4, ::4, :]


def raised(image, mm):
    moved = sitk.Image(image)
    moved.SetOrigin(np.add(image.GetOrigin(), (0, 0, mm)).tolist())
    return moved


def clock(seconds):
    return f"10{int(seconds // 60):02}{seconds % 60:06.3f}"


def breathed_out(chest, hu):
    return np.where((chest.lungs > 0) & (chest.hu < -424), chest.hu + hu, chest.hu)


@pytest.mark.parametrize(("number", "hu"), [(2, 110), (1, 40)])
def test_interleaved_acquisitions(chest, tmp_path, number, hu):
    write_series(chest.image, tmp_path, AcquisitionNumber=1, **SERIES)
    second = raised(chest.as_image(breathed_out(chest, hu)), 1.5)
    write_series(second, tmp_path, AcquisitionNumber=number, **SERIES)
    with pytest.raises(EmphysemaSVMError, match="several acquisitions"):
        read_ct(tmp_path)


def test_interleaved_acquisitions_with_no_header_at_all(chest):
    odd = np.arange(len(chest.hu))[:, None, None] % 2
    with pytest.raises(EmphysemaSVMError, match="several acquisitions"):
        Scan.of(chest.as_image(np.where(odd, breathed_out(chest, 110), chest.hu)))


@pytest.mark.parametrize(
    "tags",
    [
        {"AcquisitionNumber": lambda n: n % 2},
        {"AcquisitionNumber": lambda n: int(n % 5 == 2)},
        {"AcquisitionTime": lambda n: clock(n / 10 + 30 * (n % 2))},
        {"AcquisitionTime": lambda n: clock(2 * n + 90 * (n % 2))},
        {"AcquisitionDateTime": lambda n: "20190823" + clock(20 * (n % 2))},
    ],
)
def test_passes_that_only_the_headers_tell_apart(small, tmp_path, tags):
    write_series(small, tmp_path, **tags)
    with pytest.raises(EmphysemaSVMError, match="several acquisitions"):
        read_ct(tmp_path)


@pytest.mark.parametrize(
    "tags",
    [
        {"AcquisitionNumber": lambda n: n},
        {"AcquisitionNumber": lambda n: n // 2, "AcquisitionTime": lambda n: clock(n // 2 * 3)},
        {"AcquisitionNumber": lambda n: 9 - n // 4},
        {"AcquisitionTime": lambda n: clock(40 * (n < 12) + n / 10)},
        {"AcquisitionTime": lambda n: clock(n // 4 * 3 + n % 2 / 4)},
    ],
)
def test_step_and_shoot_and_consecutive_runs(small, tmp_path, tags):
    write_series(small, tmp_path, **tags)
    assert_same(read_ct(tmp_path), small)


def test_runs_that_share_their_joining_slice(chest, tmp_path):
    middle, second = len(chest.hu) // 2, chest.hu.copy()
    second[middle] += 8
    write_series(chest.image[:, :, : middle + 1], tmp_path, AcquisitionNumber=1, **SERIES)
    write_series(chest.as_image(second)[:, :, middle:], tmp_path, AcquisitionNumber=2, **SERIES)
    assert_same(read_ct(tmp_path), chest.image)


@pytest.mark.parametrize("shared", [1, 3])
@pytest.mark.parametrize("tags", [{"AcquisitionNumber": 2}, {"AcquisitionTime": clock(9)}, {}])
def test_runs_that_overlap(small, tmp_path, shared, tags):
    write_series(small[:, :, : 12 + shared], tmp_path, **SERIES, AcquisitionTime=clock(0))
    write_series(small[:, :, 12:] + 1, tmp_path, **{"AcquisitionTime": clock(0)} | tags | SERIES)
    added = sitk.GetArrayFromImage(read_ct(tmp_path) - small).mean(axis=(1, 2))
    assert set(added[:12]) == {0} and set(added[12 + shared :]) == {1}
    assert set(added[12 : 12 + shared]) <= ({0} if tags else {0, 1})


def test_runs_that_overlap_out_of_step(small, tmp_path):
    write_series(small[:, :, :14], tmp_path, AcquisitionNumber=1, **SERIES)
    write_series(raised(small[:, :, 12:], -1), tmp_path, AcquisitionNumber=2, **SERIES)
    assert np.array_equal(sitk.GetArrayFromImage(read_ct(tmp_path)), sitk.GetArrayFromImage(small))


def without_pixels(**tags):
    extra = pydicom.Dataset()
    extra.file_meta = pydicom.FileMetaDataset()
    extra.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    extra.update({"SOPClassUID": uid.CTImageStorage, "SOPInstanceUID": uid.generate_uid()})
    extra.update({"Modality": "CT", **SERIES, **tags})
    return extra


def test_objects_without_pixels(chest, tmp_path):
    write_series(chest.image, tmp_path, **SERIES)
    derived = {"ImageType": ["DERIVED", "SECONDARY"]}
    [stripped] = slices_of(chest.image[:, :, :1], **derived, **SERIES)
    del stripped.PixelData
    save(
        [without_pixels(**derived), without_pixels(SeriesInstanceUID="2.25.3"), stripped], tmp_path
    )
    assert_same(read_ct(tmp_path), chest.image)


def test_a_derived_slice_that_lost_its_pixels_is_not_dropped(small, tmp_path):
    slices = slices_of(small, ImageType=["DERIVED", "SECONDARY", "MPR"])
    del slices[5].PixelData
    save(slices, tmp_path)
    with pytest.raises(EmphysemaSVMError, match="truncated"):
        read_ct(tmp_path)


def test_captured_scouts(chest, tmp_path):
    write_series(chest.image, tmp_path)
    for number, word in enumerate(["REF_SURVIEW", "OTHER"], 401):
        write_series(
            chest.image[:, :, :1],
            tmp_path,
            SOPClassUID=uid.SecondaryCaptureImageStorage,
            ImageType=["DERIVED", "SECONDARY", word],
            ImageOrientationPatient=[0, 1, 0, 0, 0, -1],
            SeriesNumber=number,
        )
    assert_same(read_ct(tmp_path), chest.image)


def derived(*words):
    return {"ImageType": ["DERIVED", "SECONDARY", *words]}


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        (derived("REFORMATTED", "MIP"), "MIP"),
        (derived("AXIAL", "CT_SOM5 MIP"), "MIP"),
        (derived("MIN IP"), "MinIP"),
        (derived("MINIP"), "MinIP"),
        (derived("MPR") | {"SeriesDescription": "Zebedee MinIP 10mm"}, "MinIP"),
        (derived("PERFUSION"), "perfusion"),
        (derived("AXIAL", "CBV"), "perfusion"),
        ({"RescaleType": "HU_MOD"}, "HU_MOD"),
    ],
)
def test_what_is_not_hounsfield_units_gives_way_to_the_ct(small, tmp_path, tags, cause):
    write_series(small[:, :, :4], tmp_path, SeriesNumber=5, **tags)
    with pytest.raises(EmphysemaSVMError, match=f"{cause}.*not Hounsfield") as refusal:
        read_ct(tmp_path)
    assert "Zebedee" not in str(refusal.value)
    write_series(small[:, :, :6], tmp_path)
    assert_same(read_ct(tmp_path), small[:, :, :6])
    with pytest.raises(EmphysemaSVMError, match=cause):
        read_ct(tmp_path, "5")


@pytest.mark.parametrize(
    "tags",
    [
        derived("REFORMATTED", "AVERAGE"),
        derived("AXIAL", "CT_SOM5 MPR"),
        {"SeriesDescription": "Chest with MIP"},
        *({"RescaleType": unit} for unit in ("Houndsfield Unit", "HOUNSFELD", "H.U.", "hu", "US")),
    ],
)
def test_what_is_hounsfield_units(small, tmp_path, tags):
    write_series(small[:, :, :3], tmp_path, **tags)
    assert_same(read_ct(tmp_path), small[:, :, :3])


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize(
    ("sequence", "keyword", "sound", "odd"),
    [
        ("CTImageFrameType", "FrameType", "DERIVED\\PRIMARY\\VOLUME\\MEAN", "DERIVED\\A\\MAXIMUM"),
        ("CTImageFrameType", "VolumeBasedCalculationTechnique", "MPR", "MIN_IP"),
        ("PixelValueTransformation", "RescaleType", "HU", "HU_MOD"),
    ],
)
def test_enhanced_frames(small, tmp_path, shared, sequence, keyword, sound, odd):
    def written(value):
        whole = enhanced(slices_of(small))
        own = whole.PerFrameFunctionalGroupsSequence
        for groups in whole.SharedFunctionalGroupsSequence if shared else own:
            [item] = groups.setdefault(f"{sequence}Sequence", [pydicom.Dataset()]).value
            setattr(item, keyword, value)
        return save([whole], tmp_path)[0]

    assert_same(read_ct(written(sound)), small)
    with pytest.raises(EmphysemaSVMError, match="not Hounsfield"):
        read_ct(written(odd))
