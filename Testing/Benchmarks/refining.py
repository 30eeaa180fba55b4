"""What a dozen dabs on one patient do to that patient and to the others."""

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib import Segment, Study, detect, read_ct, train
from EmphysemaSVMLib.core.progress import silent
from EmphysemaSVMLib.reports.table import as_text
from Testing.real_data import CLEAN_SCANS, DATA, EMPHYSEMA_SCANS, VOLUMES, clean_stacks

DABS, RADIUS_MM = 12, 8
_SAMPLED_SLICES = 10


def dabs(where, spacing_mm):
    """Discs on the thickest parts of `where`, each on one slice."""
    sigma = np.divide(RADIUS_MM / 2, spacing_mm[1:])
    weight = ndimage.gaussian_filter(where.astype(np.float32), sigma, axes=(1, 2)) * where
    rows, columns = np.indices(where.shape[1:])
    painted = np.zeros_like(where)
    for _ in range(DABS):
        index, row, column = np.unravel_index(weight.argmax(), weight.shape)
        apart_mm = np.hypot((rows - row) * spacing_mm[1], (columns - column) * spacing_mm[2])
        painted[index] |= apart_mm < RADIUS_MM
        weight[index, apart_mm < 2 * RADIUS_MM] = 0
    return painted


def sampled(path):
    """A whole scan as a sparse stack, so that many pairs can be afforded."""
    image = read_ct(path)
    step = max(image.GetDepth() // (2 * _SAMPLED_SLICES), 1)
    sparse = image[:, :, ::step]
    if step > 1:
        sparse.SetMetaData("EmphysemaSVM.SliceThickness", f"{image.GetSpacing()[2]:g}")
    return sparse


def patients():
    clean = {name: DATA / "scans" / name for name in CLEAN_SCANS[:2]} | clean_stacks()
    clean[VOLUMES[-1]] = DATA / "volumes" / f"{VOLUMES[-1]}.nrrd"
    ill = {name: DATA / "scans" / name for name in EMPHYSEMA_SCANS}
    ill |= {name: DATA / "volumes" / f"{name}.nrrd" for name in VOLUMES[:2]}
    return ({name: sampled(path) for name, path in own.items()} for own in (clean, ill))


def one_correction(name, image, model, tissue_class):
    """The refined model, and the percent of the dabbed errors that it mends."""
    found = detect(image, model)
    labels = found.emphysema.labels
    wrong = labels > 1
    if tissue_class != "normal":  # the misses are the likeliest of what was not marked
        wrong = (labels == 1) & (found.emphysema.probability() > 0.2)
    painted = dabs(wrong, found.scan.grid.spacing_mm) & (labels > 0)
    segment = Segment(name, tissue_class, found.scan.grid.to_image(painted.view(np.uint8)))
    refined = train(Study(image).painted([segment]).regions, base=model).model
    after = found.with_model(refined, silent).emphysema.labels
    return refined, 100 * float(np.mean((after > 1)[painted & wrong] != (tissue_class == "normal")))


def report(models):
    """Each patient is corrected in a model that has not learnt from that patient."""
    clean, ill = patients()
    found, rows = {name: detect(image) for name, image in (clean | ill).items()}, []
    for name, image in (clean | ill).items():
        base = models[name]
        if not found[name].with_model(base).percent:  # It has no error to dab.
            continue
        refined, mended = one_correction(
            name, image, base, "normal" if name in clean else "emphysema"
        )
        others = {other: own for other, own in found.items() if other != name}
        before, after = (
            {k: own.with_model(m).percent for k, own in others.items()} for m in (base, refined)
        )
        rises = [after[k] - before[k] for k in others if k in clean]
        moves = [abs(after[k] - before[k]) for k in others if k in ill]
        rows.append(
            [name, mended, max(rises), max(after[k] for k in others if k in clean), max(moves)]
        )
    header = ["Dabs on", "Mended (%)", "Clean: rise", "Clean: highest", "Diseased: move"]
    print(as_text(header, rows))
