"""Find a column's values among the categories of a fit, whatever type each side has."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkmine.engine.compiling import Int64Array
from sparkmine.engine.keys import places_in
from sparkmine.errors import InputError

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$|^-?inf$"
_FALSE_THEN_TRUE = ["false", "0", "true", "1"]
_EXACT = pa.decimal256(76, 38)
"""Holds every integer and decimal of Spark's."""


@dataclass(frozen=True)
class Categories:
    column: str
    type: str
    """The column's Spark type at fitting."""
    texts: pa.Array

    def places(self, values: pa.Array) -> Int64Array:
        """Give each distinct value's place among the categories, or -1. Refuse what cannot be compared exactly."""
        is_text = self.type.startswith("string")
        if pa.types.is_temporal(values.type):
            return places_in(as_text(values), self.texts)
        if is_text and values.type in (pa.string(), pa.large_string()):
            spelled, places = self._spellings
            return np.append(places, -1)[places_in(values, spelled)]
        if self.type == "boolean" or values.type == pa.bool_():
            wanted, known = as_booleans(values, self.column), _booleans(self.texts)
        else:
            wanted, known = self._as_numbers(values)
        if len(known) == known.null_count > 0 or len(known.drop_null().unique()) < len(known) - known.null_count:
            raise self._mismatch(values)
        return places_in(wanted, known)

    @cached_property
    def spellings(self) -> dict[str, int]:
        """The place of each text that means a category: its own, and what another program may write for it."""
        texts = self.texts.to_pylist()
        others = {other: place for place, text in enumerate(texts) for other in _other_spellings(text)}
        return others | {text: place for place, text in enumerate(texts)}

    def spellings_of(self, text: str) -> list[str]:
        others = dict.fromkeys([text, *_other_spellings(text)])
        return [each for each in others if self.spellings[each] == self.spellings[text]]

    @cached_property
    def _spellings(self) -> tuple[pa.Array, Int64Array]:
        return pa.array(self.spellings, pa.string()), np.array(list(self.spellings.values()), np.int64)

    def _as_numbers(self, values: pa.Array) -> tuple[pa.Array, pa.Array]:
        """Give the values and the categories in the coarser of their two types."""
        floats = {self.type, str(values.type)} & {"float", "double"}
        common = pa.float32() if "float" in floats else pa.float64() if floats else _EXACT
        try:
            wanted, known = (
                each.cast(common) if pa.types.is_floating(each.type) else _parsed(as_text(each), common)
                for each in (values, self.texts)
            )
        except pa.ArrowInvalid:
            raise self._mismatch(values) from None
        if wanted.null_count:
            raise _foreign_value(self.column, "numbers", values.filter(wanted.is_null()))
        # Past this size a float stands for several whole numbers.
        whole = 2.0 ** (24 if "float" in floats else 53)
        if floats and self.type not in floats and (pc.max(pc.abs(known)).as_py() or 0) > whole:
            raise self._mismatch(values)
        return wanted, known

    def _mismatch(self, values: pa.Array) -> InputError:
        return InputError(
            f"The column {self.column!r} held {self.type} values in training, such as {self.texts[0].as_py()!r}. "
            f"Here it is {values.type}, which cannot tell them apart."
        )


def encoded(values: pa.Array) -> pa.DictionaryArray:
    """Number a column's distinct values. NaN is missing, -0.0 is 0.0, and text is composed as Unicode's NFC."""
    if pa.types.is_floating(values.type):
        values = pa.array(values.to_numpy(zero_copy_only=False) + 0.0, from_pandas=True)
    found = pc.dictionary_encode(values)
    if found.dictionary.type in (pa.string(), pa.large_string()):
        composed = pc.utf8_normalize(found.dictionary, "NFC")
        if composed != found.dictionary:
            return pc.dictionary_encode(composed.take(found.indices))
    return found


def compacted(values: pa.DictionaryArray) -> pa.DictionaryArray:
    """Give each row's code the fewest bytes that hold it."""
    codes = values.indices.cast(pa.from_numpy_dtype(np.min_scalar_type(-len(values.dictionary) - 1)))
    return pa.DictionaryArray.from_arrays(codes, values.dictionary, safe=False)


def codes_of(values: pa.DictionaryArray) -> np.ndarray:
    """Give each row's place in the dictionary, or -1 where it is missing."""
    return values.indices.fill_null(-1).to_numpy()


def as_text(values: pa.Array) -> pa.Array:
    """Spell values with every digit, and whole floats with no exponent."""
    if pa.types.is_timestamp(values.type):
        values = values.cast(pa.timestamp("us"))
    if not pa.types.is_floating(values.type):
        return values.cast(pa.string())
    whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**63))
    return pc.if_else(whole, values.cast(pa.int64(), safe=False).cast(pa.string()), values.cast(pa.string()))


def as_booleans(values: pa.Array, column: str) -> pa.Array:
    found = _booleans(values)
    if found.null_count > values.null_count:
        raise _foreign_value(column, "true and false", values.filter(found.is_null()).drop_null())
    return found


def _booleans(values: pa.Array) -> pa.Array:
    if values.type == pa.bool_():
        return values
    text = as_text(values.cast(pa.float64()) if pa.types.is_decimal(values.type) else values)
    text = pc.replace_substring_regex(pc.utf8_lower(text), r"\.0+$", "")
    return pc.greater_equal(pc.index_in(text, pa.array(_FALSE_THEN_TRUE)), 2)


def _parsed(texts: pa.Array, kind: pa.DataType) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(texts, _NUMBER), texts, None).cast(kind)


def _foreign_value(column: str, held: str, values: pa.Array) -> InputError:
    return InputError(f"The column {column!r} held {held} in training, but here it has {values[0].as_py()!r}.")


def _other_spellings(text: str) -> Iterator[str]:
    if not text.isascii():
        yield from (unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text))
    elif text.lower() in ("true", "false"):
        yield from (text.lower(), text.upper(), text.capitalize())
    elif whole := re.fullmatch(r"(-?[1-9]\d*|0)(\.0)?", text):
        yield from (whole[1], f"{whole[1]}.0")
