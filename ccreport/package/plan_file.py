"""A plan as TOML. It is only ever data, and each mistake in it is named with its place."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

import msgspec
from msgspec.structs import fields

from ccreport.errors import InputError, did_you_mean, quoted
from ccreport.package.plan import KEYS, PLAN_FORMAT, TABLES, Plan

LARGEST_PLAN_BYTES = 1 << 20
_REPEATED = ("compare", "criteria")
_KINDS = {
    "str": "text in quotes",
    "float": "a number",
    "int": "a whole number",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


def read_plan(path: Path) -> Plan:
    with in_plan(path.name):
        content = _parsed(path)
        found = content.get("format")
        if isinstance(found, int) and found > PLAN_FORMAT:
            raise InputError(
                f"It has format {found}, and this ccreport reads up to {PLAN_FORMAT}. Upgrade ccreport."
            )
        _refuse_unknown_keys(content)
        if found not in range(1, PLAN_FORMAT + 1):
            raise InputError(f"Begin it with the line 'format = {PLAN_FORMAT}'.")
        try:
            return msgspec.convert(content, Plan)
        except msgspec.ValidationError as error:
            raise InputError(_explained(str(error))) from None


def plan_bytes(plan: Plan) -> bytes:
    import tomli_w

    lines = []
    content = msgspec.to_builtins(plan)
    repeated = {name: content.pop(name, []) for name in _REPEATED}
    # One table each, as users write them: the library would put short ones on a single line.
    for name, tables in repeated.items():
        lines += [f"\n[[{name}]]\n{tomli_w.dumps(table)}" for table in tables]
    return "".join([tomli_w.dumps(content, multiline_strings=True), *lines]).encode()


@contextmanager
def in_plan(place: str) -> Iterator[None]:
    """Say where in the plan a mistake lies."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In {place}: {error}") from None


def table_name(table: str, index: int | None = None) -> str:
    """
    >>> table_name("model"), table_name("criteria", 1)
    ('[model]', '[[criteria]] number 2')
    """
    if table in _REPEATED:
        return f"[[{table}]]" + ("" if index is None else f" number {index + 1}")
    return f"[{table}]" if table else "the lines before the first table"


def _parsed(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_PLAN_BYTES + 1)
        if len(content) > LARGEST_PLAN_BYTES:
            raise InputError(f"A plan has at most {LARGEST_PLAN_BYTES >> 20} MB. Is this the data file?")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read it: {error.strerror}. 'ccreport init' writes a plan.") from None
    except UnicodeError:
        raise InputError("It is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"It is not valid TOML: {error}. Write text in straight quotes, numbers as 0.03, and paths "
            "with '/'."
        ) from None


def _refuse_unknown_keys(content: dict[str, Any], table: str = "", index: int | None = None) -> None:
    for key, value in content.items():
        if key not in KEYS[table]:
            homes = [table_name(name) for name, keys in KEYS.items() if key in keys]
            advice = (
                f" It belongs in {' or '.join(homes)}."
                if homes
                else did_you_mean(key, KEYS[table]) or f" The keys there are {quoted(KEYS[table], 20)}."
            )
            where = f" in {table_name(table, index)}" if table else ""
            raise InputError(f"There is no key {key!r}{where}.{advice}")
        if (inner := f"{table}.{key}".lstrip(".")) not in TABLES:
            continue
        if isinstance(value, dict) and inner in _REPEATED:
            raise InputError(f"Write [[{inner}]] with two brackets, once for each.")
        for position, each in enumerate(value if isinstance(value, list) else [value]):
            if isinstance(each, dict):
                _refuse_unknown_keys(each, inner, position)


def _explained(message: str) -> str:
    """msgspec's message, in the words of a plan."""
    place = re.match(r"(.*) - at `\$\.(\w*)(?:\[(\d+)\])?\.?(\w*)", message, re.DOTALL)
    problem, table, index, key = place.groups() if place else (message, "", "", "")
    if table not in TABLES:
        table, key = "", table
    where = table_name(table, int(index) if index else None) if table else "The plan"
    if absent := re.fullmatch(r"Object missing required field `(\w+)`", problem):
        return f"{where} needs {absent[1]!r}{_choices(table, absent[1])}."
    if wrong := re.fullmatch(r"Invalid enum value '?(.*?)'?", problem):
        return f"{where} has {key} = {wrong[1]!r}, but needs {key!r}{_choices(table, key)}."
    if kinds := re.fullmatch(r"Expected `(.+)`, got `(\w+)`", problem):
        wanted = " or ".join(_KINDS[kind] for kind in kinds[1].split(" | ") if kind in _KINDS)
        problem = f"It needs {wanted}, not {_KINDS.get(kinds[2], f'a {kinds[2]}')}"
    if key:
        return f"{where}, key {key!r}: {problem}."
    return f"{where}: {problem}." if table else f"{problem}."


def _choices(table: str, key: str) -> str:
    kind = next(field.type for field in fields(TABLES[table]) if field.name == key)
    names = [name for part in get_args(kind) for name in get_args(part) or [part] if isinstance(name, str)]
    return f": one of {quoted(names)}" if names else ""
