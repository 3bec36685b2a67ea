"""Tell categories from numbers, dates and identifiers that arrived as text."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache
from typing import Any

import numpy as np

from sklearn_segment._input.params import listing
from sklearn_segment._typing import Array

_CURRENCY = r"(?:[$€£¥₩₹]|[a-z]{0,2}\$|usd|eur|gbp|chf|jpy|krw|kr\.?|zł|원)"
_NUMBER = re.compile(
    rf"\(?[-+\u2212]?\s*{_CURRENCY}?\s*[-+\u2212]?"
    r"(?:\d+(?:[\s.,'\u2019]\d+)*[.,]?|[.,]\d+)(?:e[-+]?\d+)?"
    rf"\s*(?:%|{_CURRENCY})?[-)]?"
)
_MONTHS = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_WEEKDAYS = "(?:mon|fri|sun)(?:day)?|tue(?:sday)?|wed(?:nesday)?|thu(?:rsday)?|sat(?:urday)?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?\s*(?:[ap]m|z|utc|[-+]\d\d:?\d\d)?"
_DATE = re.compile(
    r"(?:\d{4}[-/.]\s?\d{1,2}[-/.]\s?\d{1,2}\.?|\d{1,2}[-/.]\d{1,2}[-/.](?:\d\d){1,2}"
    rf"|(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])|\d{{4}}년\s?\d{{1,2}}월\s?\d{{1,2}}일"
    rf"|(?:\d{{1,2}}[-\s.]*)?(?:{_MONTHS})\.?[-\s]*(?:\d{{1,2}},?\s*)?(?:\d\d){{1,2}})"
    rf"(?:[t\s]+{_TIME})?|{_TIME}"
)
_PLACEHOLDER = re.compile(
    r"[-\u2013\u2014.?*]*|#?n/?a|n\.a\.|nan|null|none|nil|missing|unknown|refused|#\w.*[!?]"
)
_BAND = re.compile(
    r"\d+\s*(?:\+|[-\u2013~]\s*\d+|(?:or|and) \w+|\w?\s*이[상하])"
    r"|(?:[<>≤≥]=?|over|under|\w+ than)\s*\d+"
)
_MAX_SCALE_POINTS = 12
_MOST_NUMBERED = 60  # labels such as "Store 1042" that may differ in their number alone
_PARTS = re.compile(rf"(\d(?:[\d.,]*\d)?|(?<![^\W\d])(?:{_MONTHS}|{_WEEKDAYS})(?![^\W\d]))")
_IDENTIFIER_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uid|uuid|key|no|nr|num|number)\.?$|^id[\W_]|^unnamed: \d+$"
    r"|(?:^|[\W_])(?:account|acct|card|case|client|cust|customer|hh|household|member|obs|order"
    r"|participant|person|record|resp|respondent|row|serial|subject|user)"
    r"[\W_]?(?:id|no|nr|num|number|key|code|index|names?)$"
    r"|^(?:case|client|cust|customer|index|member|respondent|row|serial|user)$)"
    r"|[a-z](?:ID|Id|No|Nr)$|^$"
)
_NO = frozenset({"no", "n", "false", "non", "nein", "nee", "não", "unchecked", "not selected"})
_YES = frozenset({"yes", "y", "true", "oui", "ja", "sí", "si", "sì", "sim", "checked", "selected"})
_INSPECTED_LEVELS = 500
_MAX_CODES = 10
MAX_LEVELS = 1000


def fold(level: Any) -> str:
    """Return the form under which two spellings of a level are the same; blank is missing."""
    if isinstance(level, float) and level.is_integer():
        level = int(level)
    return composed(unicodedata.normalize("NFKC", str(level)).strip().casefold())


def composed(level: Any) -> Any:
    """Return text with its accents joined to their letters, as a keyboard types them."""
    return unicodedata.normalize("NFC", level) if isinstance(level, str) else level


def as_answer(level: Any) -> bool | None:
    """Return True for a word for yes, False for a word for no, and otherwise None."""
    return True if fold(level) in _YES else False if fold(level) in _NO else None


def _is_numbering(numbers: list[str]) -> bool:
    """Return whether some digits count things off: padded with zeros, or 1, 2, 3 and so on."""
    if not all(map(str.isdecimal, numbers)):
        return False
    is_padded = len({*map(len, numbers)}) == 1 and any(digits[0] == "0" for digits in numbers)
    return is_padded or max(map(int, numbers)) <= 1.2 * len(numbers)


def _varying_part(spelled: dict[str, Any]) -> str | None:
    """Return "dates" or "numbers" if most of many levels differ in those alone.

    `spelled` gives a spelling for each folded level. Labels that are numbered, such as "Store 12",
    ordinals and bands are categories.
    """
    pieces = {key: _PARTS.split(key) for key in spelled}
    frame, count = Counter(tuple(parts[::2]) for parts in pieces.values()).most_common(1)[0]
    if len(frame) == 1 or count <= max(_MAX_SCALE_POINTS, len(spelled) / 2):
        return None
    alike = {key: parts[1::2] for key, parts in pieces.items() if tuple(parts[::2]) == frame}
    first = next(iter(alike))
    if not all(part[0].isdigit() for part in alike[first]):
        return "dates" if any(part[0].isdigit() for part in alike[first]) else None
    has_sign = any(unicodedata.category(letter) == "Sc" for letter in "".join(frame))
    if len(frame) == 3 and (_BAND.search(first) or " to " in frame) and count <= _MOST_NUMBERED:
        return None
    if len(frame) > 2:
        return "dates or numbers" if count > _MOST_NUMBERED else None
    numbers = [parts[0] for parts in alike.values()]
    if not frame[0]:
        return None if re.match(r"(?:st|nd|rd|th)\b", frame[1]) else "numbers"
    if has_sign or not all(map(str.isdecimal, numbers)):
        return "numbers"
    could_be_currency = re.match(r"[A-Z]{3} [1-9]", str(spelled[min(alike, key=len)]).strip())
    is_label = count <= _MOST_NUMBERED or (_is_numbering(numbers) and not could_be_currency)
    return None if is_label else "numbers"


def misread_reason(levels: list[Any]) -> str | None:
    """Return what is wrong, with the fix, if most levels of a text column are numbers or dates."""
    step = max(1, len(levels) // _INSPECTED_LEVELS)
    spelled = {fold(level): level for level in levels[::step]}
    telling = [key for key in spelled if not _PLACEHOLDER.fullmatch(key)]
    dates = [key for key in telling if _DATE.fullmatch(key)]
    if 2 * len(dates) > len(telling):
        return (
            f"holds dates as text, such as {spelled[dates[0]]!r}. Turn them into a number, such "
            "as days since a fixed date, or drop the column."
        )
    numbers = [key for key in telling if _NUMBER.fullmatch(key)]
    # The answers 1, 2, 3 and "4+" are categories, which no reading makes numbers.
    is_scale = len(telling) <= _MAX_SCALE_POINTS and any(map(_BAND.fullmatch, telling))
    if 2 * len(numbers) > len(telling) and not (is_scale and all(map(str.isdigit, numbers))):
        culprits = [level for key, level in spelled.items() if key and not parses(key)]
        return (
            f"holds numbers as text, such as {listing(culprits or [spelled[numbers[0]]], 3)}. "
            "Convert it to a numeric type, with missing cells empty or NaN; when reading a file, "
            "set the decimal mark, the thousands separator and the missing-value markers."
        )
    folded = {fold(level): level for level in levels[: 4 * MAX_LEVELS]}
    every = {key: level for key, level in folded.items() if not _PLACEHOLDER.fullmatch(key)}
    if every and (kind := _varying_part(every)):
        return (
            f"holds {kind} as text, such as {listing(list(every.values())[:2])}. Convert it to a "
            "numeric type: remove any unit, or count the days since a fixed date."
        )
    return None


def parses(text: str) -> bool:
    """Return whether Python reads some text as a number."""
    try:
        float(text)
    except ValueError:
        return False
    return True


def check_categories(name: Any, counts: Counter[Any]) -> None:
    """Refuse a text column, given the count of each spelling, if it does not hold categories."""
    for mark in ";\t":
        if counts and all(mark in str(cell) for cell in (name, *counts)):
            raise ValueError(
                f"Column {name!r} holds several columns in one. Read the file with the separator "
                f"{mark!r}."
            )
    n_cells = sum(counts.values())
    # A reader turns clean digits into numbers, so a few of them as text were made so on purpose.
    are_codes = len(counts) <= min(_MAX_CODES, n_cells / 2) and all(
        isinstance(level, str) and level.isdecimal() for level in counts
    )
    reason = None if are_codes else misread_reason(list(counts))
    n_levels = len(counts) if len(counts) > 4 * MAX_LEVELS else len({*map(fold, counts)})
    if reason is None and n_levels > (0.9 if n_levels < 50 else 0.5) * n_cells and n_cells >= 8:
        reason = (
            f"looks like an identifier: {n_levels:,} different values in {n_cells:,} rows. "
            "Drop it, or make it the index."
        )
    if reason is not None:
        raise ValueError(
            f"Column {name!r} {reason} If its values really are categories, give it a "
            "categorical type, or name it in categorical_features."
        )


def check_declared(name: Any, levels: list[Any], is_ranked: bool) -> None:
    """Refuse a categorical type that holds numbers beside a few words, as labelled codes make."""
    words = [level for level in levels if not _NUMBER.fullmatch(fold(level))]
    has_placeholder = any(_PLACEHOLDER.fullmatch(fold(word)) for word in words)
    is_rating = is_ranked and len(levels) <= _MAX_SCALE_POINTS and not has_placeholder
    if 0 < len(words) < len(levels) / 2 and not is_rating and (reason := misread_reason(levels)):
        raise ValueError(
            f"Column {name!r} {reason} With pandas.read_spss, pass convert_categoricals=False, and "
            "blank such codes. If its values really are categories, name it in "
            "categorical_features."
        )


@lru_cache(1024)
def is_identifier_name(name: Any) -> bool:
    """Return whether a column's name says that it numbers the rows."""
    return isinstance(name, str) and bool(_IDENTIFIER_NAME.search(name.strip()))


def check_not_identifier(name: Any, values: Array) -> None:
    """Refuse a column of numbers that is named like an identifier and behaves like one."""
    some = values[:100_000]
    some = some[~np.isnan(some)]
    if len(some) >= 8 and np.all(some == np.floor(some)) and len(np.unique(some)) > 0.9 * len(some):
        raise ValueError(
            f"Column {name!r} looks like an identifier: it has such a name, and a different whole "
            "number in each row. Drop it, or make it the index. If it is a measurement, rename it."
        )
