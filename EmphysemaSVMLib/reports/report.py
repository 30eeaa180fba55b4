"""One scan's report: a page with the answer, a page by lobe, and the rest folded away."""

from collections.abc import Iterator

from EmphysemaSVMLib.core.classes import Colour, describe
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.measures.findings import Findings
from EmphysemaSVMLib.reports import provenance, table as tables
from EmphysemaSVMLib.reports.charts import chart
from EmphysemaSVMLib.reports.fissure_picture import STATES, boundary_picture
from EmphysemaSVMLib.reports.html import Markup, page, picture, table, tag
from EmphysemaSVMLib.reports.lobe_picture import captioned_picture
from EmphysemaSVMLib.reports.overlay import key_slices
from EmphysemaSVMLib.reports.profiles import PLOTS
from EmphysemaSVMLib.reports.sentences import grade_sentence, headline, lobe_sentences, remarks
from EmphysemaSVMLib.reports.views import WINDOW_HU, axial, sagittals

_KEY_PX, _SAGITTAL_PX = (520, 370), (300, 370)
_BULLAE_IN_VIEW = 3
_TERMS = (
    "Emphysema is the share of lung with an emphysematous pattern: holes and the tissue between "
    "them. Holes are the destroyed lung alone. LAA-950 is the share below -950 HU."
)
_STYLE = """
h1 { font-size: 1.1em; color: #555 }
p { margin: .3em 0 }
.grade { font-size: 1.5em; font-weight: bold }
.summary { display: grid; grid-template-columns: 14em 1fr; gap: 1.5em; align-items: center }
figure { display: grid; grid-template-columns: 7em 1fr 1fr; gap: 3px; margin: 3px 0; min-height: 0 }
figcaption { align-self: center; font-size: .9em }
.views { display: grid; grid-template-columns: repeat(4, 1fr); gap: 3px }
.lobes { table-layout: fixed }
.lobes th:first-child { width: 31% }
.lobes td { font-size: .9em; white-space: normal }
details { border-top: 1px solid #ddd; padding: .3em 0; overflow-x: auto }
summary { cursor: pointer }
* { print-color-adjust: exact }
@media print {
  .first { display: flex; flex-direction: column; height: 248mm; break-after: page }
  figure { flex: 1 1 0; grid-template: minmax(0, 1fr) / 7em auto auto; justify-content: start;
    max-height: 58mm }
  figure img { height: 100%; max-width: 82mm; object-fit: contain }
  .views img { max-height: 44mm; justify-self: center }
  .lobes img { max-height: 24mm }
  .lobes th:first-child { width: 35% }
  .lobes td { font-size: .8em }
  details:not([open]) { display: none }
}
"""


def report(detection: Detection, id: str = "") -> Markup:
    return page(
        "EmphysemaSVM report",
        tag("style", Markup(_STYLE)),
        tag("section", *_answer(detection, id), class_="first"),
        tag("section", *_by_lobe(detection)),
        *(tag("details", tag("summary", title), *parts) for title, parts in _folded(detection)),
    )


def _answer(detection: Detection, id: str) -> Iterator[Markup]:
    findings = detection.findings
    yield tag("h1", f"Emphysema report: {id}" if id else "Emphysema report")
    yield tag("p", grade_sentence(findings), class_="grade")
    yield tag("p", headline(findings), class_="lead")
    yield tag("p", f"{findings.grade.note} For research, not diagnosis.", class_="note")
    yield from (tag("p", remark, class_="remark") for remark in remarks(findings))
    header, rows = tables.main_table(findings)
    percents = {
        str(title).removesuffix(tables.UNCERTAIN): share
        for title, share, *_ in rows
        if isinstance(share, float)
    }
    diagram = picture(captioned_picture(percents), "The lungs, shaded by their emphysema")
    yield tag("div", diagram, table(header, rows, class_="figures"), class_="summary")
    yield tag("p", _TERMS, class_="note")
    for index in key_slices(detection):
        view, count = axial(detection, index), len(detection.scan.hu)
        yield tag(
            "figure",
            tag("figcaption", tag("strong", f"Slice {count - index}"), tag("br"), f"of {count}"),
            picture(view.draw(_KEY_PX), "The slice in a lung window"),
            picture(view.draw(_KEY_PX, emphysema=True), "The same, with its emphysema outlined"),
        )
    tissues = (describe(name, label) for label, name in enumerate(findings.classes[1:], 2))
    about = "Slices count from the head end. Window: {} to {} HU.".format(*WINDOW_HU)
    yield _legend({tissue.title: tissue.colour for tissue in tissues}, about)


def _by_lobe(detection: Detection) -> Iterator[Markup]:
    findings = detection.findings
    yield tag("h2", "By lobe")
    if findings.lobes:
        yield _lobes_table(findings)
    if findings.boundaries:
        yield _legend(STATES, "Each boundary is shown face on, with the back at the top.")
    yield tag("p", " ".join(lobe_sentences(findings)))
    if findings.lobes:
        views = sagittals(detection, (0.25, 0.45))
        about = {False: "A sagittal view", True: "The same, with the lobes' borders"}
        pictures = (
            picture(view.draw(_SAGITTAL_PX, lobes=drawn), alt)
            for view in views
            for drawn, alt in about.items()
        )
        yield tag("div", *pictures, class_="views")
        yield tag("p", "The front is on the left. The lobes' borders are yellow.", class_="note")
    header, rows = tables.bullae_table(findings)
    if rows:
        yield table(header, rows[:_BULLAE_IN_VIEW], class_="figures")
    if len(rows) > _BULLAE_IN_VIEW:
        yield tag("p", f"These are the largest of {len(rows)} bullae.", class_="note")


def _lobes_table(findings: Findings) -> Markup:
    """The table with a column for each lobe, and without the rows that say nothing."""
    header, rows = tables.lobes_table(findings)
    titles, *lines = map(list, zip(header, *rows, strict=True))
    lines = [line for line in lines if {*map(tables.cell_text, line[1:])} - {"0.0", "-"}]
    if findings.boundaries:
        pictures = (
            picture(boundary_picture(findings.borders_of(name), findings.labels_of(name)), title)
            for name, title in zip(findings.targets, map(str, titles[1:]), strict=True)
        )
        lines.append(["Boundary", *pictures])
    return table(["", *map(str, titles[1:])], lines, class_="figures lobes")


def _folded(detection: Detection) -> Iterator[tuple[str, list[Markup]]]:
    findings = detection.findings
    for title, own in {
        "Every figure, with the thirds": tables.regional_table(findings),
        "Subtypes by region": tables.without_zeros(tables.subtype_table(findings)),
        "Holes, by diameter": tables.without_zeros(tables.holes_table(findings)),
        "Fissures": tables.fissures_table(findings),
        "Every bulla": len(findings.bullae) > _BULLAE_IN_VIEW and tables.bullae_table(findings),
    }.items():
        if own and own[1]:
            yield title, [table(*own, class_="figures")]
    charts = (chart(plot, detection) for plot in PLOTS.values())
    yield "Distribution", [tag("div", *charts, class_="pair")]
    yield "Harmonising", [provenance.harmonising(detection)]
    yield "Scan and model", [table([], provenance.facts(detection), class_="words")]
    notes = (tag("p", own, class_="note") for own in detection.model.card.get("credits", ()))
    yield "Methods", [tag("p", provenance.methods(detection)), *notes]


def _legend(colours: dict[str, Colour], about: str) -> Markup:
    keys = (
        part
        for title, colour in colours.items()
        for part in (tag("span", "■ ", style=f"color: rgb{colour}"), f"{title}. ")
    )
    return tag("p", *keys, about, class_="note")
