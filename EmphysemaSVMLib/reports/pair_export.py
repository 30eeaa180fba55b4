"""Writing a pair's files, and its one-page report."""

from collections.abc import Callable
from pathlib import Path

import SimpleITK as sitk

from EmphysemaSVMLib.core.errors import as_path, require_type
from EmphysemaSVMLib.core.progress import together
from EmphysemaSVMLib.io.files import check_free, remove_ours, staged, write_json
from EmphysemaSVMLib.pairs.pair import Pair
from EmphysemaSVMLib.reports.export import as_segments, write_image
from EmphysemaSVMLib.reports.html import Markup, page, picture, table, tag
from EmphysemaSVMLib.reports.pair_pictures import fit_picture, map_caption, map_picture
from EmphysemaSVMLib.reports.pair_table import (
    LIMITS_NOTE,
    NOTE,
    pair_headline,
    pair_remarks,
    pair_table,
)
from EmphysemaSVMLib.reports.segments import NEW_HOLES, TRAPPING

PAIR, PAGE = "pair.json", "pair.html"
_IMAGES: dict[str, Callable[[Pair], sitk.Image | None]] = {
    "displacement.nrrd": lambda own: own.displacement,
    "first_lobes.nrrd": lambda own: own.second.lobes and own.first.lobes,
    "second_lobes.nrrd": lambda own: own.second.lobes,
    "air_trapping.nrrd": lambda own: own.air_trapping and as_segments(own.air_trapping, TRAPPING),
    "density_change.nrrd": lambda own: own.density_change,
    "new_holes.nrrd": lambda own: own.new_holes and as_segments(own.new_holes, NEW_HOLES),
}


def pair_files(folder: Path) -> list[Path]:
    return [folder / name for name in (PAIR, PAGE, *_IMAGES)]


def write_pair(found: Pair, folder: str | Path, overwrite: bool = False, *, id: str = "") -> None:
    """Write every file or none. pair.json arrives last, so it marks a finished folder."""
    require_type("The pair", found, Pair, "what pair() returns")
    folder = as_path("The output folder", folder)
    check_free(pair_files(folder), overwrite)
    with staged(folder, last=PAIR) as scratch:
        write_json(found.results | ({"id": str(id)} if id else {}), scratch / PAIR)

        def writing(name: str) -> Callable[[], None]:
            def write() -> None:
                if (image := _IMAGES[name](found)) is not None:
                    write_image(image, scratch / name)

            return write

        together(
            lambda: (scratch / PAGE).write_text(_report(found, str(id)), encoding="utf-8"),
            *map(writing, _IMAGES),
        )
        remove_ours(pair_files(folder))


def _report(found: Pair, id: str) -> Markup:
    results, title = (
        found.results,
        "Air trapping" if found.expiration else "Change between two scans",
    )
    body = [
        tag("h1", f"{title}: {id}" if id else title),
        tag("p", tag("strong", pair_headline(results)), class_="lead"),
        *(tag("p", remark, class_="remark") for remark in pair_remarks(results)),
        table(*pair_table(results), class_="figures"),
        tag("p", "" if found.expiration else LIMITS_NOTE, class_="note"),
    ]
    if (shown := map_picture(found)) is not None:
        body += [picture(shown, title), tag("p", map_caption(found), class_="note")]
    if found.registration:
        matches = [own["match"] for own in results["fit"].values() if own["match"] is not None]
        about = (
            "The fit: the first scan is magenta and the second green, so vessels are white where "
            f"they agree. They correlate by {min(matches, default=0):.2f} or more in each part."
        )
        body += [picture(fit_picture(found), "The fit"), tag("p", about, class_="note")]
    return page(title, *body, tag("p", NOTE, class_="note"))
