"""Numbers, dates and booleans in text cells.

Each cell has a shape, such as `1,234` or `31/01/2024`. A column takes the one reading that fits all
its shapes. With none it stays text, and with several it is ambiguous.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from pyspark.sql import Column
from pyspark.sql import functions as F

from sparkmine.errors import InputError
from sparkmine.storage.text.records import fail

_DASHES = ("-", "--", "\N{EN DASH}", "\N{EM DASH}")
_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
MISSING = (
    "",
    "?",
    ".",
    "na",
    "n/a",
    "n.a.",
    "<na>",
    "nan",
    "nat",
    "null",
    "none",
    "\\n",
    *_DASHES,
    *_SPREADSHEET_ERRORS,
)

# The patterns are read by both Python and Java. The first that matches gives the shape.
_WHOLE = r"(?:0|[1-9]\d{0,17})"
_LEAD = r"[-+]?[1-9]\d{0,2}"
_EXPONENT = r"(?:[eE][-+]?\d{1,3})"
_NUMBERS = {
    # Whole numbers of eight digits or more may be codes. Doubles would round them, or print them as 1.0E7.
    "code": r"-?[1-9]\d{7,17}",
    "code.0": r"-?[1-9]\d{7,17}\.0+",
    "whole": rf"-?{_WHOLE}|\+(?:0|[1-9]\d{{0,5}})",  # A longer one with a plus is a telephone number.
    "1.234": rf"{_LEAD}\.\d{{3}}",
    "1.0": rf"-?{_WHOLE}\.0+",
    "1.5": rf"[-+]?(?:{_WHOLE}\.\d*|\.\d+){_EXPONENT}?|{_LEAD}(?:[, ]\d{{3}})+\.\d+",
    "1,234": rf"{_LEAD},\d{{3}}",
    "1,5": rf"[-+]?(?:0|[1-9]\d{{0,14}}),\d+{_EXPONENT}?|{_LEAD}(?:[. ]\d{{3}})+,\d+",
    "1,234,567": rf"{_LEAD}(?:,\d{{3}}){{2,5}}",
    "1.234.567": rf"{_LEAD}(?:\.\d{{3}}){{2}}",  # One more group could be an IP address.
    "1 234": rf"{_LEAD}(?: \d{{3}}){{1,5}}",
    # 12E345 is more often a code than a number, so an exponent needs its sign or a single digit before it.
    "1e5": rf"[-+]?(?:{_WHOLE}[eE][-+]\d{{1,3}}|\d[eE]\d\d?|[iI]nf(?:inity)?)",
}
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH = rf"(?i:{_MONTHS.replace(' ', '|')})[a-zA-Z]{{0,6}}\.?"
_TO_12, _PAST_12 = r"(?:0?[1-9]|1[0-2])", r"(?:1[3-9]|2\d|3[01])"
_DAY = rf"(?:{_TO_12}|{_PAST_12})"
_DAYS = {
    "ymd": rf"\d{{4}}[-/.]{_TO_12}[-/.]{_DAY}",
    "dmy": rf"{_PAST_12}[-/.]{_TO_12}[-/.]\d{{4}}",
    "mdy": rf"{_TO_12}[-/.]{_PAST_12}[-/.]\d{{4}}",
    "either": rf"{_TO_12}[-/]{_TO_12}[-/]\d{{4}}",
    "dotted": rf"{_TO_12}\.{_TO_12}\.\d{{4}}",
    "named": rf"(?:{_DAY}[- ]{_MONTH}|{_MONTH} {_DAY}),?[- ]\d{{4}}",
}
_CLOCK = r"[ T]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"
_TIMES = {
    "date": "",
    "timestamp_ntz": rf"{_CLOCK}(?: ?[AaPp][Mm])?",
    "timestamp": rf"{_CLOCK} ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)",
}
_DATES = {f"{order} {kind}": day + time for order, day in _DAYS.items() for kind, time in _TIMES.items()}
MEASURES = re.findall(r"\S+", "kg g lb lbs oz km m cm mm mi ft l ml kWh °C °F h min days TB GB MB gb mb")
_MINUS = "\N{MINUS SIGN}"
_SIGN, _DIGITS = f"[-+{_MINUS}]?", r"\.?\d(?:[\d., ]*\d)?"
_SYMBOL, _CURRENCY = r"(?:(?:US|R|A|C|NZ|HK)?\$|[€£¥₹₩₽₺₪฿])", "(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|kr|zł|Kč)"
_BEFORE, _AFTER = rf"(?:{_SYMBOL} ?|{_CURRENCY} )", rf"(?: ?(?:{_SYMBOL}|%)| (?:{_CURRENCY}|{'|'.join(MEASURES)}))"
_WITH_UNIT = rf"{_SIGN}{_BEFORE}{_SIGN}{_DIGITS}|{_SIGN}{_DIGITS}{_AFTER}"
# A number with a unit, or with a sign as accountants write it. They write zero as $ -.
_AMOUNT = (
    rf"{_WITH_UNIT}|\((?:{_WITH_UNIT})\)|{_BEFORE}?\({_DIGITS}\){_AFTER}?|{_MINUS}{_DIGITS}"
    rf"|{_DIGITS}-{_AFTER}?|{_SYMBOL} *-|- *{_SYMBOL}"
)
_SHAPES = _NUMBERS | _DATES | {"boolean": "(?i:true|false)", "amount": _AMOUNT}
CODE = r"[\w/.,;|:-]*\d[\w/.,;|:-]*|[\d ,]+"
"""A cell that is no number, but makes a column of whole numbers one of codes: 007, C536379, 85123A."""
_OTHERS = {"missing": f"(?i:{'|'.join(map(re.escape, MISSING))})", "text": "(?s:.*)"}
_BITS = {shape: 1 << position for position, shape in enumerate(_SHAPES | _OTHERS)}
TEXT_BIT = _BITS["text"]
_ANY_SHAPE = re.compile("|".join(f"({pattern})" for pattern in _SHAPES.values()), re.ASCII)

_FRACTIONS = {".": {"1.234", "1.0", "code.0", "1.5", "1e5"}, ",": {"1,234", "1,5", "1e5"}}
_WHOLES = {".": {"whole", "code", "1 234", "1,234", "1,234,567"}, ",": {"whole", "code", "1 234", "1.234", "1.234.567"}}


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_boolean(cell: str) -> bool:
    return cell.lower() in ("true", "false")


def is_value(cell: str) -> bool:
    """Tell a number, a date, a boolean or a code of digits from a word."""
    return cell.isdigit() or bool(_ANY_SHAPE.fullmatch(cell))


def may_be_typed(sample: set[str]) -> bool:
    """Say whether a column is worth a scan: its first cells are mostly numbers or dates, or missing."""
    votes = Counter(bool(_ANY_SHAPE.fullmatch(cell)) for cell in sample if not is_missing(cell))
    return votes[True] >= votes[False]


def shapes_of(cells: Iterable[str]) -> set[str]:
    names = list(_SHAPES)
    return {names[match.lastindex - 1] for match in map(_ANY_SHAPE.fullmatch, cells) if match and match.lastindex}


def pattern_of(shapes: set[str]) -> str:
    """Match a cell that has one of the shapes or is missing."""
    return "|".join([*(pattern for shape, pattern in _SHAPES.items() if shape in shapes), _OTHERS["missing"]])


def shape_bit(name: str, sample: set[str]) -> str:
    """Return SQL for the bit of each cell's shape in the column `name`.

    A CASE with a branch for each shape is too large for the JVM to compile, so one pattern does it. The cell
    gets the suffix NUL 0123..., and the alternative for shape n skips n of those characters and captures the next.
    """
    seen = shapes_of(sample)
    likely_first = sorted(enumerate((_SHAPES | _OTHERS).items()), key=lambda shape: shape[1][0] not in seen)
    steps = "|".join(rf"(?:{pattern})\x00.{{{position}}}" for position, (_, pattern) in likely_first)
    legend = "".join(chr(ord("0") + position) for position in range(len(_BITS)))
    found = rf"regexp_extract(concat({name}, chr(0), '{legend}'), r'\A(?:{steps})(.)')"
    return f"shiftleft(1L, ascii({found}) - ascii('0'))"


def bare_amount(name: str) -> str:
    """Return SQL for the column `name` with each amount as a plain number: ($1,250.00) gives -1,250.00."""
    bare = f"regexp_replace(regexp_replace({name}, r'{_BEFORE}|{_AFTER}', ''), r'^ *- *$', '0')"
    signed = rf"regexp_replace({bare}, r'^(?:\((.*)\)|(.+)-|{_MINUS}(.*))$', '-$1$2$3')"
    return rf"IF({name} RLIKE r'\A(?:{_AMOUNT})\z', {signed}, {name})"


def unit(name: str) -> str:
    """Return SQL for each cell's unit. It is empty for a number with none, and null for zero or no number."""
    return f"IF({name} RLIKE '[1-9]', trim(regexp_extract({name}, r'{_BEFORE}|{_AFTER}$|{_AFTER}(?=[)])', 0)), NULL)"


def shapes_in(bits: int | None) -> set[str]:
    return {shape for shape, bit in _BITS.items() if bit & (bits or 0)} - {"missing"}


def _fitting_marks(shapes: set[str], given: str | None) -> list[str]:
    """List the decimal marks with which every cell of a column is a number."""
    return [mark for mark in given or ".," if shapes and shapes <= _WHOLES[mark] | _FRACTIONS[mark]]


def decimal_marks(
    columns: Mapping[str, set[str]], given: str | None, fitted: Mapping[str, Any], separator: str
) -> dict[str, str | None]:
    """Give each column of numbers its decimal mark: from its own cells, the fitted file, or the other columns."""
    possible = {name: marks for name, shapes in columns.items() if (marks := _fitting_marks(shapes, given))}
    certain = {name: marks[0] for name, marks in possible.items() if len(marks) == 1}
    # A file that contradicts the fitted one in any column was written by another program.
    fitted = fitted if all(fitted.get(name) in (None, mark) for name, mark in certain.items()) else {}
    shown, shapes = set(certain.values()), {shape for name in possible for shape in columns[name]}
    # Spreadsheets write semicolons in the countries where 1.234 is above a thousand.
    if not shown and separator != ";" and shapes & {"1.234", "1,234"} == {"1.234"}:
        shown = {"."}
    usual = shown.pop() if len(shown) == 1 else None
    return {name: certain.get(name) or fitted.get(name) or usual for name in possible}


def date_order(shapes: set[str], given: str | None, fitted: str | None, where: str) -> str | None:
    """Say whether a column of dates has the day or the month first, if that matters or is known."""
    orders = {shape.split()[0] for shape in shapes}
    certain = (orders & {"dmy", "mdy"}) | ({given} if given and orders & {"either", "dotted"} else set())
    if len(certain) > 1:
        raise InputError(f"{where} has dates that do not all fit one order of day and month. (`date_order`)")
    order = certain.pop() if certain else given or fitted
    if "either" in orders and not order:
        raise InputError(
            f"{where} has dates such as 01/02/2024, with either the day or the month first. "
            "Set `date_order` to dmy or mdy."
        )
    # Where dates are written with dots, the day comes first.
    return order or ("dmy" if "dotted" in orders else None)


def are_numbers(shapes: set[str]) -> bool:
    return bool(shapes) and shapes <= _NUMBERS.keys()


def are_dates(shapes: set[str]) -> bool:
    return bool(shapes) and shapes <= _DATES.keys()


def number(cell: Column, shapes: set[str], mark: str | None, unit: str | None, where: str) -> Column:
    """Convert a column of numbers. The scan has shown that only missing values fail a cast."""
    if unit != "%" and shapes <= {"whole", "code"}:
        return cell.try_cast("long")
    if not unit and shapes & {"code", "code.0"} and shapes <= {"whole", "code", "code.0", "1.0"}:
        return F.substring_index(cell, ".", 1).try_cast("long")
    if mark is None and (unclear := shapes & {"1,234", "1.234"}):
        raise InputError(
            f"{where} has numbers such as {min(unclear)}, which may hold a decimal mark or a thousands mark. "
            "Set `decimal` to '.' or ','."
        )
    cell = F.translate(cell, ",. ", ".") if mark == "," else F.translate(cell, ", ", "")
    if unit == "%":
        # Dividing the double by 100 could change its last digit.
        return F.concat(cell, F.lit("e-2")).try_cast("double")
    return F.nanvl(cell.try_cast("double"), F.lit(None)) if shapes & _FRACTIONS[mark or "."] else cell.try_cast("long")


def date(cell: Column, shapes: set[str], order: str | None, where: str) -> Column:
    orders, kinds = (set(parts) for parts in zip(*map(str.split, shapes), strict=True))
    iso = F.regexp_replace(cell, r"^(\d{4})[/.](\d+)[/.]", "$1-$2-") if "ymd" in orders else cell
    if orders - {"ymd", "named"}:
        iso = F.regexp_replace(iso, r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})", "$3-$1-$2" if order == "mdy" else "$3-$2-$1")
    if "named" in orders:
        iso = F.regexp_replace(iso, rf"^({_MONTH}) (\d+)", "$2 $1")
        for position, month in enumerate(_MONTHS.split(), 1):
            iso = F.regexp_replace(iso, rf"(?i)^(\d+)[- ]{month}[a-z]*\.?,?[- ](\d{{4}})", f"$2-{position}-$1")
    kind = next(kind for kind in reversed(_TIMES) if kind in kinds)
    readings = [cell.try_cast(kind)] if "ymd" in orders else []
    readings.append(iso.try_cast(kind))
    if "timestamp_ntz" in kinds:
        # Read the 12-hour clock as if it had 24, then move it.
        hour = F.regexp_extract(iso, r"[ T](\d+):", 1).try_cast("int")
        shift = F.when(F.lower(iso).endswith("pm"), 12).otherwise(0) - F.when(hour == 12, 12).otherwise(0)
        plain = F.regexp_replace(iso, " ?[AaPp][Mm]$", "").try_cast(kind)
        readings.append(F.when(hour <= 12, plain + F.make_dt_interval(hours=shift)))
    impossible = fail(F.concat(F.lit(f"{where} has a date that does not exist: "), cell))
    return F.coalesce(*readings, F.when(~F.lower(cell).isin(*MISSING), impossible))
