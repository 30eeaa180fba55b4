"""Small synthetic training data."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from EmphysemaSVMLib import Study


def patch(rng, mean_hu, spread_hu=25, size=40):
    mottle = ndimage.gaussian_filter(rng.normal(size=(size, size)), 1.2)
    image = sitk.GetImageFromArray((mean_hu + spread_hu * mottle / mottle.std()).astype(np.int16))
    image.SetSpacing((0.7, 0.7))
    return image


def separable(subjects=6, each=3, classes=(("normal", -850), ("emphysema", -960))):
    rng = np.random.default_rng(0)
    return [
        Study(patch(rng, mean + rng.normal(0, 8)), f"s{subject}").whole(name)
        for subject in range(subjects)
        for name, mean in classes
        for _ in range(each)
    ]


def write_manifest(folder, subjects=6):
    rng, lines = np.random.default_rng(0), ["image,subject,class"]
    (folder / "images").mkdir()
    for index in range(subjects * 4):
        name, mean, spread = (("NT", -850, 15), ("Emphysema", -950, 40))[index % 2]
        sitk.WriteImage(
            patch(rng, mean + rng.normal(0, 8), spread), folder / "images" / f"{index}.nrrd"
        )
        lines.append(f"images/{index}.nrrd,00{index // 4},{name}")
    (folder / "manifest.csv").write_text("\n".join(lines))
    return folder / "manifest.csv"


def discs(image, where, count, radius_mm=12):
    """A mask of `count` separate discs, each on one slice and well inside `where`."""
    depth = np.array([ndimage.distance_transform_edt(plane) for plane in where])
    mask = np.zeros(where.shape, np.uint8)
    rows, columns = np.indices(where.shape[1:])
    for _ in range(count):
        index, row, column = np.unravel_index(depth.argmax(), depth.shape)
        distance = np.hypot(rows - row, columns - column) * image.GetSpacing()[0]
        mask[index] |= (distance <= radius_mm) & where[index]
        depth[max(index - 1, 0) : index + 2, distance < 2.5 * radius_mm] = 0
    result = sitk.GetImageFromArray(mask)
    result.CopyInformation(image)
    return result
