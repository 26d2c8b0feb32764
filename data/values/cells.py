"""What the text of one cell means: a name, a number, an amount of money, a limit, or nothing."""

import operator
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Bools, Floats

MISSING = frozenset(
    [
        *("", "-", "--", "---", "\u2013", "\u2014", ".", "?", "na", "n/a", "n.a.", "n.a", "<na>", "nan"),
        *("-nan", "nat", "null", "(null)", "\\n", "none", "nil", "missing", "(blank)", "k.a."),
        *("#n/a", "#na", "#nv", "#div/0!", "#value!", "#wert!", "#num!", "#null!", "1.#qnan", "-1.#ind"),
    ]
)
SWITCHES = {"true": 1.0, "on": 1.0, "false": 0.0, "off": 0.0}
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200c\u200d\u200e\u200f\u2060\xad"))
_PLAIN = re.compile(r"[+-]?(?:\d+([.,])?\d*|([.,])\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}(?P<group>[.,' \u2019])(?:\d{2,3}(?P=group))*\d{3}"
    r"(?:(?!(?P=group))(?P<mark>[.,])\d*)?",
    re.ASCII,
)
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺]|[A-Z]{3}|kr\.?|Fr\.?|zł|Kč)"
_MONEY = re.compile(rf"(?P<before>{_CURRENCY})? ?(?P<number>.*?)(?:[.,]-)? ?(?P<after>{_CURRENCY})?")
_SIGNS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥"}
NO_NUMBER = (
    "is not a number. Correct it, list it in missing, or pass over its line with data_line or ignore_lines"
)
_OPERATORS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_COMPARISON = re.compile(r"\s*(<=|>=|<|>)\s*([+-]?(?:\d+[.,]?\d*|\.\d+)(?:e[+-]?\d+)?)\s*")
_MAY_BE_THOUSANDS = re.compile(r"(?<!\d)[1-9]\d{0,2},\d{3}(?!\d)")

_SEPARATORS = r"[ _.#\u2010-\u2015-]+"
_BESIDE_A_LETTER = re.compile(rf"(?<=[^\W\d_]){_SEPARATORS}(?=[^\W_])|(?<=\d){_SEPARATORS}(?=[^\W\d_])")
_BETWEEN_DIGITS = re.compile(rf"(?<=\d){_SEPARATORS}(?=\d)")


def tidy(text: str) -> str:
    """Without invisible characters, and with single plain spaces inside and none around."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def folded(text: str) -> str:
    """Equal for texts that differ only in case, spacing and the width of letters."""
    return tidy(text if text.isascii() else unicodedata.normalize("NFKC", text)).casefold()


@lru_cache(maxsize=2**16)
def name_key(name: str) -> str:
    """Equal for column names that differ only in case, spaces, hyphens and underscores."""
    return re.sub(r"[ _-]+", "_", folded(name))


@lru_cache(maxsize=2**12)
def is_missing(text: str) -> bool:
    return folded(text) in MISSING


def shown(text: str) -> str:
    """A cell as a message quotes it."""
    return f'"{text if len(text) <= 60 else text[:57] + "..."}"'


def _numeral(text: str) -> str:
    numeral = tidy(text).replace("\u2212", "-").removeprefix("'")
    return numeral[0] + numeral[2:] if numeral[:2] in ("+ ", "- ") else numeral


def is_number(text: str) -> bool:
    numeral = _numeral(text)
    return bool(_PLAIN.fullmatch(numeral) or _GROUPED.fullmatch(numeral))


def is_infinity(text: str) -> bool:
    return folded(text).lstrip("+-") in ("inf", "infinity")


def _evident_mark(numeral: str) -> str | None:
    if _EITHER.fullmatch(numeral):
        return None
    if plain := _PLAIN.fullmatch(numeral):
        return plain[1] or plain[2]
    if grouped := _GROUPED.fullmatch(numeral):
        return grouped["mark"] or {".": ",", ",": "."}.get(grouped["group"])
    return None


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove to be in use. `1,5` proves one; `1,500` does not."""
    marks: set[str] = set()
    for text in texts:
        # Either sign can prove either mark, as in 1,200,000; a lone mark that is known adds nothing.
        signs = text.count(".") + text.count(",")
        known = signs == 1 and ("." if "." in text else ",") in marks
        if signs and not known and (mark := _evident_mark(_numeral(text))):
            marks.add(mark)
    return marks


def plain_number(text: str, mark: str | None) -> str:
    """The number as Python spells it. `mark` is the decimal mark, where known; it settles `1,500`."""
    numeral = _numeral(text)
    if _EITHER.fullmatch(numeral):
        sign = numeral[-4]
        if mark is None:
            raise ValueError(
                f"{shown(text)} may be {numeral.replace(sign, '')} or {numeral.replace(sign, '.')}. Save "
                'numbers without thousands separators, or state the file\'s decimal = "." or "," in the study'
            )
        return numeral.replace(sign, "." if sign == mark else "")
    if _PLAIN.fullmatch(numeral):
        return numeral.replace(",", ".")
    if grouped := _GROUPED.fullmatch(numeral):
        return numeral.replace(grouped["group"], "").replace(",", ".")
    raise ValueError(f"{shown(text)} {NO_NUMBER}")


def split_money(text: str) -> tuple[str, str]:
    """The number and the currency of `$1,200` or `12,50 EUR`; the currency may be empty."""
    money = _MONEY.fullmatch(tidy(text))
    assert money, "every part of the pattern is optional"
    currency = money["before"] or money["after"] or ""
    return money["number"], currency_sign(currency)


def is_amount(text: str) -> bool:
    return is_number(split_money(text)[0])


def currency_sign(currency: str) -> str:
    return _SIGNS.get(currency, currency)


def parse_amount(text: str, mark: str | None) -> Decimal:
    number, currency = split_money(text)
    if not is_number(number):
        raise ValueError(f"{shown(text)} is not an amount. Write it like 429 or 12.50")
    if mark is None and currency in ("$", "£") and _EITHER.fullmatch(number):
        mark = "."  # where these signs are used, the decimal mark is a point
    amount = Decimal(plain_number(number, mark))
    if not 0 <= amount < 10**15 or (amount and amount.adjusted() < -15):
        raise ValueError(f"{shown(text)} is negative or out of range. Give an amount from 0 to 1e15")
    return amount


def number_text(number: float) -> str:
    """`3` for 3.0 and nothing for NaN, as a person would have typed them."""
    return "" if number != number else repr(float(number)).removesuffix(".0")


def as_texts(values: NDArray[Any]) -> list[str]:
    """Numbers as a person would have typed them, and words as they are."""
    return [number_text(value) for value in values.tolist()] if values.dtype.kind == "f" else values.tolist()


def identifier_key(text: str) -> str:
    """Equal for runs that are the same: `3`, `03` and `3.0`, but not `1.1` and `1.10`."""
    whole = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", key := folded(text))
    return whole[1] if whole else key


def spelling_key(text: str) -> str:
    """Equal for ways to type one unit or day: `M1`, `m 1` and `M-01`, but not `M1-1` and `M11`."""
    return "/".join(map(_spelling_key, text.split("/")))


def _spelling_key(part: str) -> str:
    key = _BESIDE_A_LETTER.sub("", identifier_key(part))
    if len(re.findall(r"\d[.,](?=\d)", key)) == 1:  # a decimal, in which 1.01 is not 1.1
        return re.sub(r"(?<![\d.,])0+(?=\d)", "", key)
    return re.sub(r"(?<!\d)0+(?=\d)", "", _BETWEEN_DIGITS.sub("-", key))


def value_key(value: str | float | bool) -> str:
    """Equal for labels that mean the same: `OK` and ` ok`, or `1`, `+1` and `1.0`."""
    text = folded(str(value))
    if _PLAIN.fullmatch(text) and len(text) < 16:
        return number_text(float(text.replace(",", ".")) + 0.0)
    return text


@lru_cache(maxsize=256)
def comparisons(value: object) -> tuple[tuple[str, float], ...]:
    """Each sign with its number, of a limit such as `>= 0.98` or `> 30 and < 60`; none of any other value."""
    text = str(value).lower().replace("\u2264", "<=").replace("\u2265", ">=")
    found = [match for part in text.split("and") if (match := _COMPARISON.fullmatch(part))]
    if len(found) <= text.count("and") or _MAY_BE_THOUSANDS.search(text):
        return ()
    return tuple((match[1], float(match[2].replace(",", "."))) for match in found)


def within(numbers: Floats, limit: object) -> Bools:
    """Which `numbers` meet every comparison of `limit`."""
    return np.asarray(
        np.all([_OPERATORS[sign](numbers, bound) for sign, bound in comparisons(limit)], axis=0)
    )
