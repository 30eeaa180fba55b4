"""Models have learnt from these values, so a released version must give them for good.

To change a feature or the harmonising, add a version, and add its values to features.json.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

from EmphysemaSVMLib.emphysema.method import Method
from EmphysemaSVMLib.emphysema.planes import Plane
from EmphysemaSVMLib.scanner.harmonising import HARMONISINGS, Harmoniser, Measured
from EmphysemaSVMLib.texture.features import RELEASED, features

STORED = json.loads((Path(__file__).parent / "features.json").read_text())
SCANNERS = (
    Measured(-985, 0.2, 6, 5, coarse_noise_hu=4),
    Measured(-1005, 1, 11, 2, coarse_noise_hu=9),
    Measured(),
)


def lung():
    """Mottled, with holes, vessels and a chest wall. RandomState's numbers never change."""
    rng = np.random.RandomState(0)
    fine, coarse = (ndimage.gaussian_filter(rng.standard_normal((110, 110)), s) for s in (1, 3))
    hu = -870 + 110 * fine - 140 * (coarse < -0.1) + 650 * (coarse > 0.14)
    inside = np.hypot(*(np.indices(hu.shape) - 45)) < 60
    return np.where(inside, hu, 30), inside


def plane(method, measured):
    hu, inside = lung()
    harmoniser = Harmoniser(hu.shape, (0.7, 0.7), method.pixel_mm, measured, method.scanner)
    return Plane.of(hu, inside, harmoniser, method)


def values_of(name):
    if name.startswith("harmonising"):
        method = Method(harmonising=int(name.split("/")[1]))
        planes = [plane(method, measured).hu for measured in SCANNERS]
        return [x for hu in planes for x in np.percentile(hu, [0, 1, 5, 25, 50, 75, 90])]
    method = Method((name,), harmonising=2)
    own = plane(method, SCANNERS[0])
    rows, columns = np.indices((7, 7)).reshape(2, -1) * 7
    tiles = features(own.tiles(rows, columns, method), method).mean(axis=0)
    return [*tiles, *(own.spots.features.mean(axis=0) if method.judges_spots else ())]


@pytest.mark.parametrize("name", [*RELEASED, *(f"harmonising/{n}" for n in HARMONISINGS)])
def test_a_released_version_gives_its_stored_values(name):
    assert values_of(name) == pytest.approx(STORED[name], rel=1e-4, abs=1e-4)
