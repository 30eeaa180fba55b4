"""A later visit of a subject against the first: the rows of change.csv."""

from collections.abc import Iterator
from dataclasses import dataclass

from EmphysemaSVMLib.cohort.table import Entry
from EmphysemaSVMLib.pairs.change import Results, unlike
from EmphysemaSVMLib.pairs.limits import LOBE, LUNG

CHANGE_COLUMNS = (
    "subject", "visit", "id", "baseline_visit", "baseline_id", "kind", "region", "figure",
    "baseline", "value", "change", "limit", "verdict", "images", "differs", "visit_flags",
    "phase", "change_percent", "years", "change_per_year", "why_no_verdict",
)  # fmt: skip
_STATED = ("scanner", "ct_kernel", "kvp", "lung_mask")
_YES_OR_NO = ("contrast", "corrected")
# Within one protocol, the field of view is set by eye and the tube current follows the patient.
_SAME_WITHIN_RATIO = {"pixel_mm": 1.15, "exposure_mas": 1.5}
_OF_BREATHS = ("air_trapping_percent", "harmonised_air_trapping_percent", "laa856_percent")
_KINDS = {LUNG: "regions", LOBE: "lobes"}


@dataclass(frozen=True)
class Visit:
    row: Entry
    """The scan's row of cohort.csv."""
    folder_name: str
    results: Results | None
    """None unless the scan is finished."""
    breaths: Results | None = None
    """The pair.json of this breath in with its breath out."""


@dataclass(frozen=True)
class Comparison:
    first: Visit
    later: Visit
    years: float | None
    pair: Results | None
    """The content of pair.json, if it is finished."""

    @property
    def finished(self) -> bool:
        """No other visit stands in for a first one that failed."""
        return bool(self.pair and self.first.results and self.later.results)

    @property
    def differences(self) -> list[str]:
        """The columns in which they were scanned or handled differently, as far as is known."""
        a, b = self.first.row, self.later.row
        if not (self.first.results and self.later.results):
            return []
        return [
            *(name for name in _STATED if a[name] and b[name] and a[name] != b[name]),
            *(
                name
                for name, ratio in _SAME_WITHIN_RATIO.items()
                if a.get(name) and b.get(name) and not 1 / ratio <= a[name] / b[name] <= ratio
            ),
            *unlike(self.first.results, self.later.results),
            *(name for name in _YES_OR_NO if bool(a[name]) != bool(b[name])),
        ]

    def rows(self) -> Iterator[Entry]:
        if not (self.pair and self.finished):
            return
        flags = [code for own in (self.first, self.later) for code in own.row["flags"].split(";")]
        flags += [flag["code"] for flag in self.pair["flags"]]
        shared = {name: self.later.row[name] for name in ("subject", "visit", "id", "phase")} | {
            "baseline_visit": self.first.row["visit"],
            "baseline_id": self.first.row["id"],
            "images": self.pair["images"],
            "differs": ";".join(self.differences),
            "visit_flags": ";".join(dict.fromkeys(filter(None, flags))),
            "years": self.years,
        }
        for kind, key in _KINDS.items():
            for region, figures in self.pair[key].items():
                for figure, own in (figures | self._trapping(key, region)).items():
                    rate = self.years and round(own["change"] / self.years, 3)
                    place = {"kind": kind, "region": region, "figure": figure}
                    yield shared | place | own | {"change_per_year": rate}

    def _trapping(self, key: str, region: str) -> Entry:
        before, after = (
            (own.breaths or {}).get(key, {}).get(region, {}) for own in (self.first, self.later)
        )
        return {
            name: {
                "baseline": before[name],
                "value": after[name],
                "change": round(after[name] - before[name], 3),
                "why_no_verdict": "air trapping has no limit, since it follows the breath out",
            }
            for name in _OF_BREATHS
            if before.get(name) is not None and after.get(name) is not None
        }
