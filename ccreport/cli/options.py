"""The flags of the options in `ccreport.request`, those that commands share, and what they turn into."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

import click

from ccreport import request
from ccreport.cli import values
from ccreport.errors import InputError
from ccreport.request import Group, Option

if TYPE_CHECKING:
    from ccreport.data import Table
    from ccreport.design import Design
    from ccreport.risk_model import RiskModel

Given = dict[str, Any]
"""A command's options by name. Each helper here takes out those that it uses."""
Decorator = Callable[[Callable[..., None]], Callable[..., None]]
FILE = click.Path(path_type=Path)
_REPEATABLE: dict[object, Callable[[Any, str], object]] = {
    request.Numbers: values.numbers,
    request.PerStratum: values.per_stratum,
    request.Shares: values.per_stratum,
    request.Intervals: values.intervals,
    request.Contrasts: values.contrasts,
    request.Codes: lambda texts, _: texts,
    request.Values: lambda texts, _: texts[0] if len(texts) == 1 else list(texts),
    request.WholeNames: lambda texts, _: list(texts),
}
"""For each type whose flag may be repeated, what reads its texts. `Names` also need the data's columns."""


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def flag(name: str) -> str:
    own = request.DESIGN[name].flags if name in request.DESIGN else ()
    return own[0] if own else "--" + name.replace("_", "-")


def flags(group: Group, **before: Decorator) -> Decorator:
    """A group's flags. In the help, a command's own may come `before` one of them."""
    return together(
        *(together(before.get(name, together()), *_flags_of(name, option)) for name, option in group.items())
    )


def _flags_of(name: str, option: Option) -> Iterator[Decorator]:
    settings: Given = {}
    if option.type is bool:
        settings = {"is_flag": True}
    elif option.type in (Path, request.FileName):
        settings = {"type": FILE}
    elif option.type is int:
        settings = {"type": int, "default": option.shown_default, "show_default": True}
    elif option.type == request.Names or option.type in _REPEATABLE:
        settings = {"multiple": True, "nargs": 2 if option.type == request.Contrasts else 1}
    elif get_origin(option.type) is Literal and option.metavar is None:
        settings = {"type": click.Choice(get_args(option.type))}
    yield click.option(
        *option.flags or [flag(name)], name, metavar=option.metavar, help=option.help, **settings
    )
    if option.negation:
        yield click.option(flag(f"no_{name}"), is_flag=True, help=option.negation)
    yield flags(option.parts)


reading = flags(request.READING)
matching = flags(request.MATCHING)
design = flags(request.DESIGN)
counting = flags(request.COUNTS | request.ALL_ROWS)
outcome = flags(request.OUTCOME)
outcome_coding = flags(request.CODING | request.ALL_ROWS)
imputations = flags(request.IMPUTATIONS)
fitting = flags(request.FITTING)
extrapolate = flags({"extrapolate": request.ANALYSIS["extrapolate"]})
workers = together(
    click.option("--jobs", type=int, metavar="N", help="Resample on N processes; -1 for every core."),
    click.option("--scheduler", metavar="ADDRESS", help="Resample on this Dask cluster."),
)
no_r_check = click.option("--no-r-check", is_flag=True, help="Do not have R recompute the numbers.")


def outputs(advice: str = ". Repeat for more.") -> Decorator:
    formats = "A file to write: .pdf, .html, .json or .csv"
    return click.option("-o", "--output", "outputs", type=FILE, multiple=True, help=formats + advice)


def take(given: Given, *names: str) -> Given:
    """Those of these options that were used."""
    taken = {name: given.pop(name, None) for name in names}
    return {
        name: value
        for name, value in taken.items()
        if value is not None and value is not False and value != ()
    }


def refuse(used: Iterable[str], reason: str) -> None:
    if typed := [flag(name) for name in used]:
        raise InputError(
            f"{', '.join(typed)} cannot be used {reason}. Leave {'it' if len(typed) == 1 else 'them'} out."
        )


def exactly_one(given: Given, *names: str) -> tuple[str, Any]:
    used = take(given, *names)
    if len(used) != 1:
        raise InputError(f"Give {'only ' if used else ''}one of {', '.join(map(flag, names))}.")
    return next(iter(used.items()))


def chosen(given: Given, group: Group, columns: Sequence[str] = ()) -> Given:
    """Those of a group's options that were used, as Python's arguments."""
    found: Given = {}
    for name, option in group.items():
        used = take(given, name, *([f"no_{name}"] if option.negation else []))
        if len(used) > 1:
            raise InputError(f"Give only one of {', '.join(map(flag, used))}.")
        if parts := chosen(given, option.parts):
            refuse(used, "with tails of your own")
            found[name] = parts
        elif used:
            found[name] = _argument(name, option, used[name], columns) if name in used else False
    return found


def _argument(name: str, option: Option, typed: Any, columns: Sequence[str]) -> object:
    if option.type == request.Names:
        return values.names(typed, columns)
    if option.type is float:
        return values.number(typed, flag(name))
    if option.type in _REPEATABLE:
        return _REPEATABLE[option.type](typed, option.flags[0] if option.flags else flag(name))
    return typed


def reading_options(given: Given) -> Given:
    return chosen(given, request.ALL_ROWS | request.READING)


def table_from(path: Path, given: Given) -> "Table":
    from ccreport.data import read

    return read(path, **reading_options(given))


def model_from(path: Path, given: Given) -> "RiskModel":
    from ccreport.risk_model import load_model

    return load_model(path, **chosen(given, request.MATCHING))


def optional_table_from(path: Path | None, given: Given, option: str) -> "Table | None":
    if path is not None:
        return table_from(path, given)
    refuse(reading_options(given), f"without {option}")
    return None


def design_from(given: Given) -> "Design":
    if (declared := optional_design_from(given)) is None:
        raise InputError(
            "Say how the sample was drawn: --cohort, --case-fraction S1 --control-fraction S0, --prevalence"
            " P, --case-control (neither known), --matched-sets COL, --subcohort COL, --nested COL"
            " --controls M, --weights COL or --inclusion-probabilities COL."
        )
    return declared


def optional_design_from(given: Given) -> "Design | None":
    """A design is declared by its name, or by a field that no other design has."""
    from ccreport.api.designs import FIELDS, NEEDED, design_of

    used = chosen(given, request.DESIGN)
    owners = {key: [name for name, fields in FIELDS.items() if key == name or key in fields] for key in used}
    if "matched_sets" in used:  # Its two flags belong to different designs.
        owners["matched_sets"] = ["matched" if used["matched_sets"] else "case_control"]
    declaring = {name: keys[0] for name in FIELDS if (keys := [key for key in used if owners[key] == [name]])}
    if len(declaring) > 1:
        typed = [flag(f"no_{key}" if used[key] is False else key) for key in declaring.values()]
        raise InputError(f"{' and '.join(typed)} declare different designs. Give one.")
    name = next(iter(declaring), None)
    for key, designs in owners.items():
        if name not in designs:
            refuse([key], f"without a {' or a '.join(designs).replace('_', '-')} design")
    if absent := [flag(key) for key in NEEDED.get(name or "", ()) if key not in used]:
        raise InputError(f"{flag(declaring[str(name)])} needs {' and '.join(absent)} too.")
    return None if name is None else design_of(name, {key: used[key] for key in used if key != name})
