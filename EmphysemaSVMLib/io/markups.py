"""Points as Slicer's Markups module saves them."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path

from EmphysemaSVMLib.core.errors import EmphysemaSVMError, as_path
from EmphysemaSVMLib.io.files import explained

_MAX_MB = 5
_TO_LPS = {"LPS": (1, 1, 1), "1": (1, 1, 1), "RAS": (-1, -1, 1), "0": (-1, -1, 1)}
_FCSV_STATUS, _DEFINED = 14, "2"

Labelled = Iterator[tuple[str, str, list[str]]]
"""Each point's label, coordinate system and position."""


def read_fissure_points(path: str | Path) -> dict[str, list[list[float]]]:
    """Read a .mrk.json or .fcsv file: its placed points in LPS millimetres, by their labels."""
    path = as_path("The fissure points", path)
    with explained("read", path):
        if path.stat().st_size > _MAX_MB * 2**20:
            raise EmphysemaSVMError(f"{path} is over the limit of {_MAX_MB} MB for points.")
        text = path.read_text("utf-8-sig", errors="replace")
    points: dict[str, list[list[float]]] = {}
    try:
        for label, system, position in (_fcsv if text.startswith("#") else _json)(text):
            lps_mm = [float(mm) * sign for mm, sign in zip(position, _TO_LPS[system], strict=True)]
            points.setdefault(label, []).append(lps_mm)
    except (ValueError, LookupError, TypeError, AttributeError, csv.Error, RecursionError) as error:
        raise EmphysemaSVMError(
            f"{path} is not a list of points from Slicer. Save it as .mrk.json."
        ) from error
    if not points:
        raise EmphysemaSVMError(f"{path} holds no point that was placed.")
    return points


def _json(text: str) -> Labelled:
    for markup in json.loads(text)["markups"]:
        for point in markup.get("controlPoints", ()):
            if point.get("positionStatus", "defined") == "defined":
                system = markup.get("coordinateSystem", "LPS")
                yield str(point.get("label", "")), system, point["position"]


def _fcsv(text: str) -> Labelled:
    system = "RAS"
    for line in filter(None, text.splitlines()):
        if line.startswith("# CoordinateSystem"):
            system = line.split("=")[1].strip()
        elif not line.startswith("#"):
            (cells,) = csv.reader([line])
            if cells[_FCSV_STATUS : _FCSV_STATUS + 1] in ([], [_DEFINED]):
                yield "".join(cells[11:12]), system, cells[1:4]
