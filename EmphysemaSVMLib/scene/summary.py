"""What the panel shows beside the figures. It is kept on the table node, and so is saved."""

import json
from dataclasses import asdict, dataclass, field, fields

from EmphysemaSVMLib.core import defaults
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.reports.sentences import grade_sentence, lobe_sentences, remarks
from EmphysemaSVMLib.reports.table import Cell, bullae_table, lobes_table
from EmphysemaSVMLib.scanner.harmonising import AIR_HU
from EmphysemaSVMLib.scene import nodes
from EmphysemaSVMLib.scene.nodes import Node
from EmphysemaSVMLib.scene.places import Position, bulla_places, worst_places
from EmphysemaSVMLib.scene.slices import Slices

_KEY = "EmphysemaSVM.Summary"
_BLACK_HU = -1010
_MIN_WINDOW_HU = 100  # In a destroyed lung, a narrower window would show only noise.


@dataclass(frozen=True)
class Summary:
    """The defaults stand for a table that 0.1.0 saved."""

    grade: str = ""
    remarks: list[str] = field(default_factory=list)
    fissures: list[str] = field(default_factory=list)
    places: dict[str, Position] = field(default_factory=dict)
    bullae: list[list[Cell]] = field(default_factory=list)
    """The lobe, width, volume and slice of each. Release 0.2.0 saved no slice."""
    bulla_places: list[Position] = field(default_factory=list)
    narrow_window_hu: list[float] | None = None
    corrected: bool = False
    model_fingerprint: str = ""
    sensitivity: float = defaults.SENSITIVITY
    overlap: float = defaults.OVERLAP
    by_lobe: list[list[Cell]] = field(default_factory=list)
    """A header, and then the rows of the report's table by lobe."""


def write_summary(table: Node, detection: Detection, slices: Slices) -> None:
    findings = detection.findings
    header, rows = lobes_table(findings)
    summary = Summary(
        grade_sentence(findings),
        remarks(findings),
        lobe_sentences(findings),
        worst_places(detection, slices),
        bullae_table(findings)[1],
        bulla_places(detection, slices),
        _narrow_window_hu(detection),
        findings.correction is not None,
        detection.model.fingerprint,
        detection.emphysema.sensitivity,
        detection.emphysema.overlap,
        [[*header], *rows] if rows else [],
    )
    table.SetAttribute(_KEY, json.dumps(asdict(summary)))


def summary_of(volume: Node | None) -> Summary:
    """The summary of the volume's last run. Empty if there was none, or it cannot be read."""
    table = nodes.find_output(volume, nodes.TABLE)
    try:
        stored = json.loads((table and table.GetAttribute(_KEY)) or "{}")
    except ValueError:
        return Summary()
    return Summary(**{own.name: stored[own.name] for own in fields(Summary) if own.name in stored})


def _narrow_window_hu(detection: Detection) -> list[float]:
    """Up to twice the lung's height above air, which puts normal lung at mid-grey."""
    measured = detection.findings.measured
    air_hu = measured.air_hu or AIR_HU
    white_hu = air_hu + 2 * ((measured.lung_hu or air_hu) - air_hu)
    return [_BLACK_HU, max(round(white_hu), _BLACK_HU + _MIN_WINDOW_HU)]
