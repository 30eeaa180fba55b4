"""From all the tiles of a scan to the SVM's decisions: ours, and the peers' with scikit-learn."""

import numpy as np
from sklearn.svm import SVC

from EmphysemaSVMLib import PRESETS, Study, read_ct
from EmphysemaSVMLib.core.progress import in_threads
from EmphysemaSVMLib.svm.fitting import Samples, TrainingPart
from EmphysemaSVMLib.svm.kernels import Kernel
from EmphysemaSVMLib.texture.features import features, grey_levels
from EmphysemaSVMLib.texture.tiles import Tiles
from EmphysemaSVMLib.training.tiling import label_tiles, region_tiles
from Testing.Benchmarks import peers
from Testing.Benchmarks.interfaces import timed
from Testing.Benchmarks.patch_study import patch_regions

# What the peers can compute too: the paper's two standard sets, on whole tiles.
RECIPE = PRESETS["paper"].changed(
    feature_sets=("sgldm", "glrlm"), tile_px=31, pixel_mm=0.72, window_hu=(-1024, -600)
)


def run(path):
    """Seconds for each half on each side. Both sides may use every core."""
    method, labelled = RECIPE.method, label_tiles(patch_regions(), RECIPE)
    vectors, classes = features(labelled.tiles, method), labelled.classes
    samples = Samples(lambda rows: vectors, classes, 2, np.ones(len(classes)))
    part = TrainingPart(samples, np.ones(len(classes), bool))
    ours = part.classifier(Kernel("rbf", sigma=8), 8, np.zeros((2, 2)))
    theirs = SVC(C=8, gamma=1 / 128).fit(part.scaled, classes)

    hu = region_tiles(Study(read_ct(path)).whole("normal"), method).hu
    batches = [Tiles(piece, np.ones(piece.shape, bool)) for piece in np.array_split(hu, 64)]

    def by_peers(batch):
        levels = grey_levels(batch, method)
        sets = (peers.skimage_sgldm(levels, 32), peers.nyxus_glrlm(levels, 32))
        return np.hstack([values.reshape(len(batch), -1) for values in sets])

    our_features, found = timed(in_threads, lambda batch: features(batch, method), batches)
    our_svm, decisions = timed(ours.decisions, np.concatenate(found))
    their_features, found = timed(in_threads, by_peers, batches)
    scaled = [(piece - ours.mean) / ours.scale for piece in found]
    their_svm, expected = timed(in_threads, theirs.decision_function, scaled)
    return {
        "tiles": len(hu),
        "ours": (our_features, our_svm),
        "peers": (their_features, their_svm),
        "agreement": np.mean((decisions[:, 0] > 0) == (np.concatenate(expected) > 0)),
    }
