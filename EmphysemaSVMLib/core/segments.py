"""A user's segments, whichever file or scene they came from."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import SimpleITK as sitk

from EmphysemaSVMLib.core.scan import Scan


@dataclass(frozen=True)
class Labels:
    """Segments with names, or else one image of numbered labels."""

    names: dict[Any, str]
    segment: Callable[[Any, Scan], sitk.Image]
    """Gives one named segment. It takes the CT, since contours have no voxels of their own."""
    numbered: sitk.Image | None = None
    classes: Mapping[str, str] = field(default_factory=dict)
    """What the user says that a name or a number stands for."""
    results: Collection[Any] = ()
    """The segments that a model drew."""
    series_uid: str = ""
    """The DICOM series that they were drawn on."""
