"""Self-contained pages, in which plain strings are always escaped."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape

from PIL import Image

from EmphysemaSVMLib.reports.table import Cell, cell_text

_VOID = ("img", "meta", "br")
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 14px/1.45 system-ui, sans-serif; color: #1a1a1a; background: white;
  max-width: 60em; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.6em; margin-bottom: .2em }
h2 { font-size: 1.15em; margin: 1.4em 0 .4em; break-after: avoid }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .2em .5em; text-align: right; border-bottom: 1px solid #ddd }
th { vertical-align: bottom; border-color: #888 }
th:first-child, td:first-child, .words th, .words td { text-align: left }
.words td { overflow-wrap: anywhere }
.figures td { white-space: nowrap }
.figures th { font-size: .8em; font-weight: normal }
img, svg { max-width: 100% }
img, svg, tr { break-inside: avoid }
.pair { display: grid; grid-template-columns: 1fr 1fr; gap: 1em }
.lead { font-size: 1.2em }
.remark { border-left: 4px solid #c77700; padding-left: .6em }
.note { color: #555; font-size: .9em }
@page { margin: 14mm }
@media print {
  body { font-size: 9pt; line-height: 1.3; margin: 0; max-width: none }
  h1 { margin-top: 0 }
  th, td { padding: .1em .5em }
}
"""


class Markup(str):
    """HTML that is ready as it is."""


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    """In an attribute's name, a trailing "_" is dropped and any other becomes "-"."""
    pairs = (
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
    )
    inner = "".join(c if isinstance(c, Markup) else escape(str(c)) for c in children)
    return Markup(f"<{name}{''.join(pairs)}>" + ("" if name in _VOID else f"{inner}</{name}>"))


def page(title: str, *body: object) -> Markup:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width"),
        tag("title", title),
        tag("style", Markup(_STYLE)),
    )
    return Markup(f"<!doctype html>\n{tag('html', head, tag('body', *body), lang='en')}\n")


def table(header: Sequence[str], rows: Iterable[Sequence[Cell]], **attributes: object) -> Markup:
    def row(cells: Sequence[Cell], kind: str) -> Markup:
        return tag("tr", *(tag(kind, c if isinstance(c, str) else cell_text(c)) for c in cells))

    body = tag("tbody", *(row(cells, "td") for cells in rows))
    return tag("table", tag("thead", row(header, "th")) if header else "", body, **attributes)


def picture(image: Image.Image, alt: str) -> Markup:
    image.save(jpeg := io.BytesIO(), "JPEG", quality=88, subsampling=0)
    data = base64.b64encode(jpeg.getvalue()).decode()
    return tag("img", src=f"data:image/jpeg;base64,{data}", alt=alt)
