"""The figures of a pair as words and rows, from the content of pair.json."""

from collections.abc import Iterator, Mapping
from typing import Any

from EmphysemaSVMLib.anatomy.user_lobes import lobe_title
from EmphysemaSVMLib.pairs.change import DECREASE, GONE, INCREASE, Results
from EmphysemaSVMLib.reports.table import REGION, UNCERTAIN, Cell, Table, cell_text, region_title

NOTE = "For research, not diagnosis."
LIMITS_NOTE = (
    "Each cell gives the change and, after ±, the most that scanning again might cause by itself. "
    "▲ and ▼ mark a larger change. These limits are simulated, and real repeat scans may differ "
    "more. Densities are adjusted to the first visit's volume."
)
_TRAPPING = {
    "air_trapping_percent": "Air trapping (%)",
    "prm_emphysema_percent": "Emphysema on both (%)",
    "prm_normal_percent": "Normal (%)",
    "harmonised_air_trapping_percent": "Harmonised trapping (%)",
    "laa856_percent": "LAA-856 (%)",
    "mean_density_ratio": "Density out/in",
    "volume_change_percent": "Volume change (%)",
}
_CHANGES = {
    "new_holes_percent": "New holes (%)",
    "emphysema_percent": "Emphysema (points)",
    "laa950_percent": "LAA-950 (points)",
    "adjusted_harmonised_perc15_g_per_l": "Harmonised Perc15 (g/L)",
    "mass_g": "Mass (g)",
    "volume_ml": "Volume (mL)",
}
_ARROWS = {INCREASE: "▲ ", DECREASE: "▼ "}
_WORDS = {
    "new_holes_percent": {INCREASE: "New holes", DECREASE: "Fewer holes"},
    "emphysema_percent": {INCREASE: "More emphysema", DECREASE: "Less emphysema"},
    "laa950_percent": {INCREASE: "Higher LAA-950", DECREASE: "Lower LAA-950"},
    "adjusted_harmonised_perc15_g_per_l": {INCREASE: "Higher density", DECREASE: "Lower density"},
    "mass_g": {INCREASE: "More mass", DECREASE: "Less mass"},
}


def pair_headline(results: Results) -> str:
    if results["kind"] == "expiration":
        both = results["regions"]["both"]
        if both["air_trapping_percent"] is None:
            return "Air trapping is not given for the lungs as a whole."
        return (
            f"{both['air_trapping_percent']:.1f}% of the lungs trap air without emphysema, and "
            f"{both['prm_emphysema_percent']:.1f}% are emphysema on both breaths."
        )
    titled = dict(_titled(results))
    sentences = [
        f"{words[verdict]}: {', '.join(where).lower()}."
        for figure, words in _WORDS.items()
        for verdict in words
        if (
            where := [
                t for t, own in titled.items() if own.get(figure, {}).get("verdict") == verdict
            ]
        )
    ]
    if lost := [t for t, own in titled.items() if any(e["verdict"] == GONE for e in own.values())]:
        sentences.insert(0, f"Collapsed or gone: {', '.join(lost).lower()}.")
    judged = [t for t, own in titled.items() if any(each["limit"] for each in own.values())]
    if sentences or not judged:
        return " ".join(sentences) or "No change could be judged."
    whole = len(judged) == len(titled) and not results["flags"]
    return (
        f"No change beyond the limits of repeat scans{', where one could be judged' * (not whole)}."
    )


def pair_remarks(results: Results) -> list[str]:
    lines = [flag["message"] for flag in results["flags"]]
    first, second = (
        [flag["message"] for flag in results[which]["flags"] if flag["code"] != "expiration"]
        for which in ("first", "second")
    )
    for message in dict.fromkeys([*first, *second]):
        which = (
            "First scan"
            if message not in second
            else "Both scans"
            if message in first
            else "Second scan"
        )
        lines.append(f"{which}: {message}")
    unlike = "The images differ in noise, sharpness, air or slices. Prefer the harmonised figures."
    return lines + [unlike] * (results["images"] == "unlike")


def pair_table(results: Results) -> Table:
    """As it is shown: the lobes, and then the lungs."""
    columns = _TRAPPING if results["kind"] == "expiration" else _CHANGES
    shown = _share if results["kind"] == "expiration" else _change
    rows: list[list[Cell]] = [
        [title, *(shown(name, own.get(name)) for name in columns)]
        for title, own in _titled(results)
    ]
    return [REGION, *columns.values()], rows


def pair_numbers(results: Results) -> Table:
    """Every figure, unrounded. Of a follow-up, those are the changes."""
    titled = [
        (title, {k: v["change"] if isinstance(v, dict) else v for k, v in own.items()})
        for title, own in _titled(results)
    ]
    names = [*dict.fromkeys(name for _, own in titled for name in own)]
    return [REGION, *names], [[title, *map(own.get, names)] for title, own in titled]


def _titled(results: Results) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for name, own in results["lobes"].items():
        yield lobe_title(name) + UNCERTAIN * (name in results["uncertain_lobes"]), own
    for name in (name for name in ("right", "left", "both") if name in results["regions"]):
        yield region_title(name), results["regions"][name]


def _share(name: str, value: float | None) -> str:
    return cell_text(value, "{:.2f}" if name.endswith("ratio") else "{:.1f}")


def _change(name: str, own: Mapping[str, Any] | None) -> str:
    if own is None or own["verdict"] == GONE:
        return "-" if own is None else "gone"
    digits = 0 if name in ("mass_g", "volume_ml") else 1
    size = _ARROWS.get(own["verdict"], "") + cell_text(float(own["change"]), f"{{:+z.{digits}f}}")
    return size if own["limit"] is None else f"{size} (±{own['limit']:.{digits}f})"
