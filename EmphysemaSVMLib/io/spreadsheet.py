"""CSV files, as spreadsheets write and read them."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.io.files import explained

_MAX_MB = 20
_NUMBER = re.compile(r"[+-][.,]?\d[\d.,]*(e[+-]?\d+)?%?", re.IGNORECASE | re.ASCII)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Row:
    file: Path
    line: int
    cells: dict[str, str]
    """The cells by column name, in which "Lung mask" becomes "lung_mask"."""

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def __str__(self) -> str:
        return f"{self.file.name}, row {self.line}"

    def path(self, column: str) -> Path:
        """The path in a cell, relative to the CSV file and with either kind of slash."""
        return self.file.parent / self[column].replace("\\", "/")


def read_rows(path: Path, key: str) -> list[Row]:
    """The filled rows below the header, which is the first row that has the column `key`."""
    with explained("read", path):
        if path.stat().st_size > _MAX_MB * 2**20:
            raise EmphysemaSVMError(f"{path} is over the limit of {_MAX_MB} MB for a manifest.")
        content = path.read_bytes()
    try:
        text = content.decode("utf-8-sig")
        for delimiter in ",;\t":
            reader = csv.reader(
                io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
            )
            lines = ((n, [cell.strip() for cell in cells]) for n, cells in enumerate(reader, 1))
            for _, cells in lines:
                if key in (header := [column_name(cell) for cell in cells]):
                    return _rows(path, header, lines)
    except (UnicodeDecodeError, csv.Error) as error:
        raise EmphysemaSVMError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    raise EmphysemaSVMError(f'{path} has no column named "{key}".')


def column_name(title: str) -> str:
    return re.sub(r"[\s-]+", "_", title.casefold())


def _rows(path: Path, header: list[str], lines: Iterable[tuple[int, list[str]]]) -> list[Row]:
    if twice := next((name for name in header if name and header.count(name) > 1), None):
        raise EmphysemaSVMError(f'{path} has two columns named "{twice}". Remove one.')
    rows = []
    for line, cells in lines:
        row = Row(path, line, dict(zip(header, cells, strict=False)))
        if any(cells[len(header) :]):
            raise EmphysemaSVMError(f"{row} has more cells than the header. Quote its commas.")
        if any(cells):
            rows.append(row)
    if not rows:
        raise EmphysemaSVMError(f"{path} has a header but no rows.")
    return rows


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        write_to(file, header, rows)


def write_to(
    file: TextIO, header: Sequence[str], rows: Iterable[Sequence[Any]], dialect: str = "excel"
) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    writer = csv.writer(file, dialect)
    writer.writerow(map(_as_cell, header))
    writer.writerows(map(_as_cell, row) for row in rows)


def _as_cell(value: Any) -> Any:
    is_formula = isinstance(value, str) and value.startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula and not _NUMBER.fullmatch(value) else value
