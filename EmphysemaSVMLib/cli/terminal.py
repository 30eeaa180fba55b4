"""What commands show while and after they work."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from EmphysemaSVMLib.core.progress import Progress

if TYPE_CHECKING:  # This import is for types only, so that --help does not wait for NumPy.
    from EmphysemaSVMLib.measures.findings import Findings

_OPTIONS = {
    r"\bseries=": "--series",
    r"\boverwrite=True": "--overwrite",
    r"\bkeep_columns=": "--keep-column",
    r"\brefine=False": "--from-scratch",
    r'\bclasses=\{"(.*?)": "(.*?)"\}': r'--class "\1=\2"',
    r"\bclasses=": "--class",
}


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Show progress on standard error, if that is a terminal."""
    from tqdm import tqdm

    tqdm.set_lock(threading.RLock())  # Its own lock is between processes, and starts a helper one.
    layout = "{desc:32} {percentage:3.0f}% |{bar}| {elapsed}"
    with tqdm(total=1.0, bar_format=layout, leave=False, disable=None, miniters=0) as bar:

        def show(fraction: float, step: str) -> None:
            bar.set_description_str(step, refresh=False)
            bar.update(fraction - bar.n)

        yield show


def print_results(findings: "Findings", folder: Path) -> None:
    from EmphysemaSVMLib.reports import sentences, table

    raw = [
        name
        for name in table.COLUMNS
        if not name.startswith(("harmonised", "mean", "laa91", "laa92"))
    ]
    subtypes = table.without_zeros(table.subtype_table(findings))
    tables = filter(None, [table.regional_table(findings, raw), subtypes])
    print(
        sentences.headline(findings),
        f"{sentences.grade_sentence(findings)} {findings.grade.note}",
        *sentences.remarks(findings),
        *(table.as_text(*each) for each in tables),
        " ".join(sentences.lobe_sentences(findings)) or "The lobes are those of the mask.",
        f"Written to {folder}. For research, not diagnosis.",
        sep="\n\n",
    )


def in_options(message: object) -> str:
    """The library names Python's arguments; a user of the command knows them as options."""
    text = str(message)
    for argument, option in _OPTIONS.items():
        text = re.sub(argument, option, text)
    return text
