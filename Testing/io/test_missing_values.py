"""NaN and infinite voxels are padding, are filled in, or are refused."""

import numpy as np
import pytest

from EmphysemaSVMLib import EmphysemaSVMError, detect
from EmphysemaSVMLib.core.scan import Scan


def with_nan(chest, where, value=np.nan):
    hu = chest.hu.astype(np.float32)
    hu[where] = value
    return chest.as_image(hu)


def scattered(chest, share):
    return np.random.default_rng(0).random(chest.hu.shape) < share


def test_scattered_nan_gives_the_same_score(chest):
    found = detect(with_nan(chest, scattered(chest, 0.05)))
    assert found.scan.hu[chest.lungs > 0].min() > -1500
    figures = found.results["regions"]["both"]
    expected = chest.figures["emphysema_percent"]
    assert figures["emphysema_percent"] == pytest.approx(expected, abs=1, rel=0.1)
    assert figures["volume_ml"] == pytest.approx(chest.figures["volume_ml"], rel=0.01)


@pytest.mark.parametrize("value", [np.inf, -np.inf])
def test_infinity_is_like_nan(diseased, value):
    where = np.s_[30, 100:104, 70:74]
    hu = Scan.of(with_nan(diseased, where, value)).hu
    assert np.array_equal(hu, Scan.of(with_nan(diseased, where)).hu)
    assert -1100 < hu[where].min() <= hu[where].max() < 500


@pytest.mark.parametrize(
    "where",
    [np.s_[25:35, 110:140, 60:90], np.s_[30], np.s_[:30], np.s_[30:33, :, :128], 0.2, 0.7],
    ids=["block", "slice", "slices at an end", "half slices", "a fifth", "most"],
)
def test_too_much_is_refused(diseased, where):
    where = scattered(diseased, where) if isinstance(where, float) else where
    with pytest.raises(EmphysemaSVMError, match="NaN"):
        Scan.of(with_nan(diseased, where))


def test_a_field_of_view_that_cuts_the_lungs_stays_padding(chest):
    rows, columns = np.ogrid[-128:128, -128:128]
    outside = np.broadcast_to(np.hypot(rows, columns) > 70, chest.hu.shape)
    assert np.array_equal(Scan.of(with_nan(chest, outside)).hu < -1500, outside)
