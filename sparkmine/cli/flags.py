"""Flags and TOML keys, made from the fields of option classes."""

import argparse
import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import MISSING, fields
from pathlib import Path
from types import NoneType
from typing import Any, Literal, NoReturn, get_args, get_origin

lazy from pyspark import SparkFiles

from sparkmine.cli.session import start_spark, under_spark_submit
from sparkmine.errors import OptionError, did_you_mean
from sparkmine.options import alternatives, field_types, help_texts, refuse_unknown

Groups = Mapping[str, type]
"""Option classes, under the headings that the help gives them."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise OptionError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def option_types(groups: Groups) -> dict[str, Any]:
    return {name: kind for options in groups.values() for name, kind in field_types(options).items()}


def respell(message: str, groups: Groups) -> str:
    """Write each option that a message names in backticks as its flag."""
    known = option_types(groups)
    return re.sub(r"`(\w+)`", lambda match: flag(match[1]) if match[1] in known else match[0], message)


def parse(command: str, description: str, groups: Groups, arguments: Sequence[str]) -> dict[str, Any]:
    """Return the options that were given. Flags override the `--config` file."""
    parser = _Parser(prog=f"sparkmine {command}", description=description, allow_abbrev=False)
    parser.add_argument("--config", metavar="FILE", help="A TOML file of these options, such as min_support = 0.01.")
    added: set[str] = set()
    for heading, options in groups.items():
        section, texts = parser.add_argument_group(heading), help_texts(options)
        for field in fields(options):
            if field.name not in added:
                added.add(field.name)
                text = respell(texts[field.name], groups) + default_note(field.default)
                shape = _shape(field_types(options)[field.name])
                section.add_argument(flag(field.name), default=argparse.SUPPRESS, help=text.replace("%", "%%"), **shape)

    parsed, strays = parser.parse_known_args(arguments)
    if strays:
        hint = did_you_mean(strays[0].partition("=")[0], map(flag, added))
        raise OptionError(f"There is no option {strays[0]}.{hint or f' See `{parser.prog} --help`.'}")
    types, given = option_types(groups), vars(parsed)
    config = given.pop("config")
    typed = {name: _value(name, text, types[name]) for name, text in given.items()}
    return _overridden(_read_config(config, list(types)) if config else {}, typed)


def default_note(default: Any) -> str:
    quiet = default is MISSING or default is None or default is False or default in ("", ())
    return "" if quiet else f" Default: {default}."


def _overridden(config: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    if flags.keys() & {"min_support", "min_count"}:
        # They are two spellings of one threshold.
        config = {name: value for name, value in config.items() if name not in ("min_support", "min_count")}
    return config | flags


def _read_config(path: str, known: list[str]) -> dict[str, Any]:
    try:
        table = tomllib.loads(_shipped(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise OptionError(f"Cannot read the --config file {path}: {error.strerror}.") from None
    except ValueError as error:
        raise OptionError(f"{path} is not valid TOML: {error}.") from None
    values = {name.replace("-", "_"): value for name, value in table.items()}
    refuse_unknown(values, known, path)
    return values


def _shipped(path: str) -> Path:
    """Find a file where it is named, or else where spark-submit's --files has put it."""
    file = Path(path).expanduser()
    if file.exists() or not under_spark_submit():
        return file
    start_spark(None, None, None, verbose=False)
    return Path(SparkFiles.get(file.name))


def _shape(annotation: Any) -> dict[str, Any]:
    kinds = [kind for kind in alternatives(annotation) if kind is not NoneType]
    origin = get_origin(kinds[0])
    if kinds == [bool]:
        return {"action": argparse.BooleanOptionalAction}
    if origin in (Sequence, Mapping):
        return {"action": "extend", "nargs": "+", "metavar": "NAME" if origin is Sequence else "NAME=VALUE"}
    if origin is Literal:
        return {"metavar": "|".join(get_args(kinds[0]))}
    return {"metavar": {int: "N", float: "X"}.get(kinds[0], "TEXT")}


def _value(name: str, text: Any, annotation: Any) -> Any:
    """Read a flag's text as its type. Text that does not fit is left for the option's own check to refuse."""
    if isinstance(text, bool):
        return text
    kinds = alternatives(annotation)
    if kinds[0] is str and int in kinds:
        # Names are compared as text, and 007 is not 7.
        return text
    for kind in kinds:
        origin, arguments = get_origin(kind), get_args(kind)
        if origin is Mapping:
            if len(text) == 1 and "=" not in text[0] and len(kinds) > 1:
                return text[0]
            if not all("=" in pair for pair in text):
                raise OptionError(f"`{name}` takes NAME=VALUE pairs, not {' '.join(text)!r}.")
            return {key: _value(name, value, arguments[1]) for key, _, value in (p.rpartition("=") for p in text)}
        if origin is Sequence and isinstance(text, list):
            return [each if str in alternatives(arguments[0]) else _value(name, each, arguments[0]) for each in text]
        with suppress(ValueError):
            if origin is Sequence:
                return [arguments[0](each) for each in text.split(",")]
            if kind in (int, float):
                return kind(text)
    return text
