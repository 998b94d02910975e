"""What commands say, and how they end."""

import shlex
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from ccreport.formatting import printable

if TYPE_CHECKING:
    from ccreport.result import Findings

FAILED, BAD_INPUT, CRASHED = 1, 2, 3


def warn(message: str) -> None:
    click.echo(printable(message), err=True)


def warn_of(notes: Iterable[str]) -> None:
    for note in notes:
        warn(f"Note: {note}")


def say(message: str) -> None:
    click.echo(
        textwrap.fill(
            printable(message), 100, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
    )


def say_written(paths: Iterable[Path]) -> None:
    if names := [str(path) for path in paths]:
        click.echo(printable(f"Wrote {', '.join(names)}"))


def exit_if_failed(result: "Findings") -> None:
    if result.cross_check.status == "disagreed" or any(each.outcome != "pass" for each in result.criteria):
        raise click.exceptions.Exit(FAILED)


def command_line() -> str:
    """The running command for the record, with file names only, and nothing about the machine."""
    context = click.get_current_context()
    words = ["ccreport", context.command.name or ""]
    for parameter in context.command.params:
        name = parameter.name or ""
        if context.get_parameter_source(name) != ParameterSource.COMMANDLINE or name in ("jobs", "scheduler"):
            continue
        value = context.params[name]
        for each in value if parameter.multiple else [value]:
            if isinstance(parameter, click.Option):
                words.append(max(parameter.opts, key=len))
                if parameter.is_flag:
                    continue
            parts = each if isinstance(each, tuple) else [each]
            words += [part.name if isinstance(part, Path) else str(part) for part in parts]
    return shlex.join(words)
