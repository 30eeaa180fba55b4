"""Other libraries' texture features, each called in the fastest way found.

Every wrapper takes whole (unmasked) uint8 tiles of shape (n, height, width) with grey levels 1 to
`n_levels`, runs on one core, and returns what our `compute` does: (n, distances, angles, measures).
"""

from importlib.util import find_spec

import numpy as np

from EmphysemaSVMLib.texture import sgldm
from EmphysemaSVMLib.texture.directions import ANGLES

# The peers turn clockwise on screen, which swaps the diagonals.
CLOCKWISE = (0, 135, 90, 45)

SKIMAGE_BATCH = 32  # the fastest of 1 to 512 tiles per call


def skimage_sgldm(tiles, n_levels):
    from skimage.feature import graycomatrix, graycoprops

    # Offsets are rounded from polar form: 2.4 gives two pixels on the axes and (2, 2) on the
    # diagonals, where 2 would give (1, 1).
    distances, angles = (1, 2.4), np.radians(CLOCKWISE)
    names = ("ASM", "entropy", "homogeneity", "correlation", "variance", "contrast")
    batches = []
    # graycoprops measures any stack of matrices, so several tiles share each call.
    for start in range(0, len(tiles), SKIMAGE_BATCH):
        batch = tiles[start : start + SKIMAGE_BATCH] - 1
        matrices = np.concatenate(
            [graycomatrix(tile, distances, angles, n_levels, symmetric=True) for tile in batch],
            axis=2,
        )
        batches.append(np.stack([graycoprops(matrices, name) for name in names], axis=-1))
    features = np.concatenate(batches).reshape(len(tiles), len(distances), len(angles), -1)
    features[..., names.index("entropy")] /= np.log(2)
    return features


def mahotas_sgldm(tiles, n_levels):
    """mahotas has no way to ask for fewer than its 13 measures."""
    from mahotas.features import haralick

    features = np.array(
        [[haralick(tile, distance=d) for d in sgldm.DISTANCES] for tile in tiles - 1]
    )
    return features[:, :, [0, 3, 2, 1]][..., [0, 8, 4, 2, 3, 1]]


def nyxus_sgldm(tiles, n_levels):
    names = [f"GLCM_{name}" for name in ("ASM", "JE", "IDM", "CORRELATION", "JVAR", "CONTRAST")]
    return np.stack([_nyxus(tiles, names, f"glcm/offset={d}") for d in sgldm.DISTANCES], axis=1)


def nyxus_glrlm(tiles, n_levels):
    names = ("SRE", "LRE", "GLN", "RLN", "RP", "LGLRE", "HGLRE")
    names += ("SRLGLE", "SRHGLE", "LRLGLE", "LRHGLE")
    return _nyxus(tiles, [f"GLRLM_{name}" for name in names])[:, None]


def _nyxus(tiles, names, setting=None):
    from nyxus import Nyxus

    nyxus = Nyxus(names, n_feature_calc_threads=1, ibsi=True)
    if setting:
        nyxus.set_metaparam(setting)
    # One image with a label per tile is faster than a stack of images.
    n, height, width = tiles.shape
    labels = np.arange(1, n + 1, dtype=np.uint32).repeat(height * width).reshape(-1, width)
    table = nyxus.featurize(tiles.reshape(-1, width), labels).sort_values("ROI_label")
    columns = [f"{name}_{angle}" for angle in CLOCKWISE for name in names]
    return table[columns].to_numpy().reshape(n, len(ANGLES), len(names))


def pyradiomics_sgldm(tiles, n_levels):
    from radiomics.glcm import RadiomicsGLCM

    names = ("JointEnergy", "JointEntropy", "Idm", "Correlation", "SumSquares", "Contrast")
    return _pyradiomics(RadiomicsGLCM, tiles, names, sgldm.DISTANCES)


def pyradiomics_glrlm(tiles, n_levels):
    from radiomics.glrlm import RadiomicsGLRLM

    names = ["ShortRunEmphasis", "LongRunEmphasis", "GrayLevelNonUniformity"]
    names += ["RunLengthNonUniformity", "RunPercentage"]
    names += [f"{level}GrayLevelRunEmphasis" for level in ("Low", "High")]
    names += [
        f"{run}Run{level}GrayLevelEmphasis"
        for run in ("Short", "Long")
        for level in ("Low", "High")
    ]
    return _pyradiomics(RadiomicsGLRLM, tiles, names, (1,))


def _pyradiomics(feature_class, tiles, names, distances):
    """pyradiomics only gives means over the offsets, so this returns (n, 1, 1, measures).

    Its distance 2 takes in the knight's moves, so it measures 12 offsets where we measure 8. It
    also counts grey levels from each tile's lowest, which changes the grey level emphases.
    """
    import SimpleITK as sitk

    mask = sitk.GetImageFromArray(np.ones_like(tiles[0]))
    rows = []
    for tile in tiles:
        image = sitk.GetImageFromArray(tile)
        extractor = feature_class(image, mask, binWidth=1, distances=list(distances))
        for name in names:
            extractor.enableFeatureByName(name)
        values = extractor.execute()
        rows.append([float(values[name]) for name in names])
    return np.array(rows)[:, None, None]


PEERS = {
    "scikit-image": {"SGLDM": skimage_sgldm},
    "mahotas": {"SGLDM": mahotas_sgldm},
    "Nyxus": {"SGLDM": nyxus_sgldm, "GLRLM": nyxus_glrlm},
    "pyradiomics": {"SGLDM": pyradiomics_sgldm, "GLRLM": pyradiomics_glrlm},
}
"""Each peer's wrappers by feature set. None of them has the grey level difference method."""

_MODULES = {
    "scikit-image": "skimage",
    "mahotas": "mahotas",
    "Nyxus": "nyxus",
    "pyradiomics": "radiomics",
}


def is_installed(peer):
    return find_spec(_MODULES[peer]) is not None
