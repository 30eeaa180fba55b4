"""When a visit was, as far as its name tells."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

BASELINE, DATE, ELAPSED, NUMBER = "baseline", "date", "elapsed", "number"

_DAYS_A_YEAR = 365.25
_FIRST = re.compile(r"base ?line|bl|initial|pre|before|pre ?(op|treatment)")
_LATER = re.compile(r"follow ?up|fu|post|after|post ?(op|treatment)")
_YEARS_IN = {
    r"d|days?": 1 / _DAYS_A_YEAR, r"w|wks?|weeks?": 7 / _DAYS_A_YEAR,
    r"m|mos?|mths?|months?": 1 / 12, r"y|yrs?|years?": 1,
}  # fmt: skip
_COUNTED = re.compile(
    r"([^\W\d]*(?: [^\W\d]+)*) ?#?(-?\d+(?:[.,]\d+)?) ?([^\W\d]*)(?: follow ?up)?"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?)"
)
_DAY, _YEAR = r"(?P<day>\d\d?)(st|nd|rd|th)?", r"(?P<year>(19|20)\d\d)"
_DATES = (
    rf"{_YEAR}\W(?P<month>\d\d?)(\W{_DAY})?",
    rf"{_YEAR}\W*{_MONTH}(\W*{_DAY})?",
    rf"({_DAY}\W*)?{_MONTH}\W*{_YEAR}",
    rf"{_MONTH}\W*{_DAY}\W+{_YEAR}",
    rf"{_DAY}-{_MONTH}-(?P<year>\d\d)",  # Spreadsheets save dates so.
)


@dataclass(frozen=True)
class When:
    """Two visits have an order if they are of one kind, or if one is the baseline."""

    kind: str
    """BASELINE, DATE, ELAPSED, NUMBER, or the word that a count follows, as the V of V2."""
    value: float = 0
    """It is in years for a DATE and for time ELAPSED."""


def when(visit: str) -> When | None:
    """The time that a visit's name gives. None if it is unreadable or ambiguous, as 03/04/2021."""
    text = re.sub(r"(?<=[^\W\d])[-_](?=\w)|(?<=\d)[-_](?=[^\W\d])|_", " ", visit.casefold())
    if _FIRST.fullmatch(text := " ".join(text.split())):
        return When(BASELINE)
    if _LATER.fullmatch(text):
        return When("later", 1)
    counted = _COUNTED.fullmatch(text)
    if (date := _date(visit, bool(counted))) is not None:
        return When(
            DATE, date.replace(tzinfo=date.tzinfo or UTC).timestamp() / 86400 / _DAYS_A_YEAR
        )
    if not counted:
        return None
    before, number, after = counted[1], float(counted[2].replace(",", ".")), counted[3]
    for unit, years in _YEARS_IN.items():
        if re.fullmatch(unit, before + after):
            return When(ELAPSED, number * years)
    if after:
        return None
    return When({"": NUMBER, "visit": "v"}.get(before, before), number)


def _date(visit: str, is_count: bool) -> datetime | None:
    with suppress(ValueError):
        if re.match(r"(19|20)\d\d", visit):
            return datetime.fromisoformat(visit)
    for form in _DATES:
        found = re.fullmatch(form, visit.casefold())
        if found and not (is_count and found["month"].isdecimal()):  # 2020.5 is a number.
            month, year = found["month"], int(found["year"])
            year += 0 if year > 99 else 2000 if year < 70 else 1900
            with suppress(ValueError):
                number = int(month) if month.isdecimal() else _MONTHS.index(month[:3]) + 1
                return datetime(year, number, int(found["day"] or 15))
    return None
