"""The segments of a labels file, each with the class that its name or its cover suggests."""

from collections.abc import Iterator

import SimpleITK as sitk

from EmphysemaSVMLib.core import defaults
from EmphysemaSVMLib.core.arrays import Array
from EmphysemaSVMLib.core.classes import EMPHYSEMA, NORMAL, recognise
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.progress import silent
from EmphysemaSVMLib.core.segments import Labels
from EmphysemaSVMLib.emphysema.map import EmphysemaMap
from EmphysemaSVMLib.emphysema.meaning import Cover, whole_labels
from EmphysemaSVMLib.emphysema.model import bundled_model
from EmphysemaSVMLib.training.regions import Study

Found = Iterator[tuple[str, str | None, sitk.Image]]


def segments_in(labels: Labels, study: Study) -> Found:
    """Each segment's name or label value, the class that this suggests, and its mask."""
    if labels.numbered is not None and not labels.names:
        yield from _numbered(labels, study)
    for key, name in labels.names.items():
        mask = labels.segment(key, study.scan)
        # A result lists every class of its model, found or not; the user left none of them empty.
        if key not in labels.results or sitk.GetArrayViewFromImage(mask).any():
            yield name, recognise(name), mask


def _numbered(labels: Labels, study: Study) -> Found:
    """The segments of a labelmap like labels.nrrd. With nothing above 2, that is any emphysema."""
    stored, values = whole_labels(labels.numbered, study.scan)
    if not values:
        raise EmphysemaSVMError("The labelmap is empty, or off the CT.")
    model, anatomy = bundled_model(), study.anatomy

    def find() -> Array:
        choices = defaults.SENSITIVITY, defaults.OVERLAP
        return EmphysemaMap.of(study.scan, anatomy, model, *choices, silent).labels

    cover = Cover(study.scan, anatomy, find, examples=True)
    numbering = model.classes if values[-1] > 2 else (NORMAL, EMPHYSEMA)
    for value, kind in cover.classes_of(stored, values, numbering, labels.classes).items():
        yield str(value), kind, study.scan.grid.to_image((stored == value).view("u1"))
