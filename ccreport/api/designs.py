"""Designs by name, as the command, plans and R declare them. Everything here follows from their fields."""

from collections.abc import Mapping
from dataclasses import MISSING, asdict, fields
from typing import Any, get_args

from ccreport.design import Design
from ccreport.errors import InputError, quoted

DESIGNS: dict[str, type[Design]] = {design.name: design for design in get_args(Design)}
FIELDS = {name: {field.name: field.type for field in fields(design)} for name, design in DESIGNS.items()}
NEEDED = {
    name: [field.name for field in fields(design) if field.default is MISSING]
    for name, design in DESIGNS.items()
}


def design_of(name: str, values: Mapping[str, Any]) -> Design:
    """
    >>> design_of("weighted", {"weights": "w", "strata": ["site"]}).columns
    ('w', 'site')
    """
    types, given = FIELDS[name], dict(values)
    if idle := [key for key in given if key not in types]:
        raise InputError(
            f'{quoted(idle)} cannot go with design = "{name}". Change the design, or leave '
            f"{'it' if len(idle) == 1 else 'them'} out."
        )
    if absent := [key for key in NEEDED[name] if key not in given]:
        raise InputError(f'design = "{name}" needs {quoted(absent)}.')
    for key, value in values.items():
        if isinstance(value, list) and types[key] == str | None:
            if len(value) != 1:
                raise InputError(
                    f"A {name.replace('_', '-')} design takes one column of {key}. Combine them into one."
                )
            given[key] = value[0]
    return DESIGNS[name](**given)


def keys_of(design: Design) -> dict[str, Any]:
    """The design as a plan declares it."""
    given = {key: value for key, value in asdict(design).items() if value or value is False}
    return {"design": design.name} | given
