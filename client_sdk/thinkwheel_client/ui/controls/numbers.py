"""Reads a number as people write one: 1,5 or 1.5, 1,000.50 or 1.000,50, in any script's digits."""

import re
import unicodedata
from typing import NamedTuple

_SPELLINGS = {
    ".": "\u066b\uff0e",
    ",": "\uff0c",
    " ": "'\u2019\u066c\u00a0\u2009\u202f\u3000",  # these can only group digits
    "-": "\u2212\u2013\uff0d",
    "+": "\uff0b",
    "": "\u200e\u200f\u061c",  # marks of direction, which come with copied text
}
_PLAIN = {char: plain for plain, chars in _SPELLINGS.items() for char in chars}
_FORMS = [
    # Groups are of three digits, or in India of two before the last.
    re.compile(
        f"([-+]?)([0-9]*|[1-9][0-9]?(?:[{group}][0-9][0-9])+[{group}][0-9]{{3}}"
        f"|[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+)(?:[{point}]([0-9]*))?"
    )
    for group, point in (",.", " .", " ,", ".,")
]
_EITHER = re.compile("[-+]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
_MOST_DIGITS = 15  # a float holds so many exactly


class Reading(NamedTuple):
    """With neither part, no number has been typed yet."""

    number: float | None = None
    problem: str = ""


def read_number(typed: str, whole: bool) -> Reading:
    text = "".join(_PLAIN.get(c, str(unicodedata.decimal(c, c))) for c in typed).strip(" ")
    # We write 1.250 for a fraction and 1,250 for a whole number. The other way round may be either.
    either = _EITHER.fullmatch(text)
    if either and either[1] == ("." if whole else ","):
        as_whole, as_fraction = text.replace(either[1], ""), text.replace(",", ".")
        return Reading(None, f"{as_whole} or {as_fraction.rstrip('0').rstrip('.')}?")
    parts = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
    if parts is None:
        return Reading(None, "Not a number")
    sign, digits, fraction = parts[1], re.sub("[^0-9]", "", parts[2]), parts[3] or ""
    if not (digits or fraction):
        return Reading()
    if whole and fraction.strip("0"):
        return Reading(None, "Not a whole number")
    if len(digits.lstrip("0")) > _MOST_DIGITS:
        return Reading(None, "Too large")
    number = float(f"{sign}0{digits}.{fraction}") + 0
    return Reading(int(number) if whole else number)
