"""What commands show while and after they work."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from EmphysemaSVMLib.progress import Progress
from EmphysemaSVMLib.results.table import as_text, headline, regional_table, subtype_table


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """On standard error, if that is a terminal."""
    from tqdm import tqdm

    layout = "{desc:32} {percentage:3.0f}% |{bar}| {elapsed}"
    with tqdm(total=1.0, bar_format=layout, leave=False, disable=None, miniters=0) as bar:

        def show(fraction: float, step: str) -> None:
            bar.set_description_str(step, refresh=False)
            bar.update(fraction - bar.n)

        yield show


def print_results(results: dict[str, Any], folder: Path) -> None:
    header, rows = regional_table(results)
    print(headline(results), as_text(header[:8], [row[:8] for row in rows]), sep="\n\n")
    header, rows = subtype_table(results)
    if len(header) > 1:
        print(f"\n{as_text(header, rows)}")
    print(f"\nWritten to {folder}. For research, not diagnosis.")
