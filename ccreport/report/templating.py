"""Templates may be someone else's, so they get plain data, a sandbox, and no file but each other."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import is_dataclass
from datetime import datetime
from importlib.resources import files
from itertools import accumulate
from operator import itemgetter
from pathlib import Path
from typing import Any

import jinja2
import msgspec
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ccreport.errors import InputError, did_you_mean, quoted
from ccreport.formatting import printable
from ccreport.report import typesetting, wording
from ccreport.report.blocks import ReportTable, Section

Plain = dict[str, Any]
_SUFFIXES = (".html", ".css")


def plain(value: Any) -> Any:
    """A copy made of text, numbers, times, lists and dictionaries.

    The sandbox lets a template call any public method, so it is only as safe as the objects within reach.
    """
    match value:
        case _ if hasattr(value, "dtype"):  # NumPy's scalars can pass for Python's, and have `tofile`.
            return value.item()
        case None | str() | int() | float() | datetime():
            return value
        case list() | tuple():
            return [plain(each) for each in value]
        case Mapping():
            return {key: plain(each) for key, each in value.items()}
        case msgspec.Struct():
            return plain(msgspec.structs.asdict(value))
        case Section():  # Its exhibits are among its blocks, and are copied once.
            blocks = plain(value.blocks)
            exhibits = [block for block in blocks if block["kind"] in ("table", "figure")]
            return {"key": value.key, "title": value.title, "blocks": blocks, "exhibits": exhibits}
        case ReportTable():
            return _attributes(value) | {"shown": plain(typesetting.shown(value))}
        case _ if is_dataclass(value):
            return _attributes(value)
    raise TypeError(f"A {type(value).__name__} cannot be given to a template.")


def _attributes(record: object) -> Plain:
    """Its fields and properties, and no function."""
    public = {name: getattr(record, name) for name in dir(record) if not name.startswith("_")}
    return {name: plain(each) for name, each in public.items() if not callable(each)}


def template_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"The templates folder {str(folder)!r} does not exist.")
    named = sorted(
        file
        for file in folder.iterdir()
        if file.suffix.lower() in _SUFFIXES and not file.name.startswith(".")
    )
    if links := [path.name for path in (folder, *named) if path.is_symlink()]:
        raise InputError(
            f"No link is followed to a template, since it could put any file in the report: {quoted(links)}. "
            "Put a copy in place of each link."
        )
    return [file for file in named if file.is_file()]


class Templates:
    """The built-in templates, and those in `folder` that replace them."""

    def __init__(self, folder: Path | None = None) -> None:
        built_in = {
            file.name: file.read_text("utf-8")
            for file in files("ccreport_templates").iterdir()
            if file.name.endswith(_SUFFIXES)
        }
        self.overrides = {} if folder is None else _overrides(Path(folder), sorted(built_in))
        defaults = {f"default/{name}": source for name, source in built_in.items()}
        self._environment = ImmutableSandboxedEnvironment(
            loader=jinja2.DictLoader(built_in | defaults | self.overrides),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            finalize=_harmless,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._environment.filters |= {
            "shown": itemgetter("shown"),
            "in_two_columns": _in_two_columns,
            "side_by_side": _side_by_side,
            "prose": wording.typeset_p_values,
            "sentence": wording.sentence,
            "shortened": wording.shortened,
        }

    def fill(self, template: str, **context: Any) -> str:
        data = plain(context)
        try:
            return self._environment.get_template(template).render(data)
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"Template {error.name!r}, line {error.lineno}: {error.message}") from error
        except jinja2.TemplateNotFound as error:
            raise InputError(
                f"A template asks for {error.name!r}, which is not in the templates folder as a template. "
                "Only the .html and .css files directly in that folder can be included."
            ) from error
        except Exception as error:  # A template is a program, and can fail in any way.
            raise InputError(f"A template could not be filled: {error}. Correct it, or remove it.") from error


def _overrides(folder: Path, known: list[str]) -> dict[str, str]:
    """Each template's text. A misspelt override is refused, as it would be ignored in silence."""
    found = {file.name: file for file in template_files(folder)}
    for name in found:
        if name not in known and not name.startswith("_"):
            raise InputError(
                f"{name!r} in the templates folder overrides no template.{did_you_mean(name, known)} The "
                f"templates are {quoted(known, most=20)}. Begin the name of a file that only your own "
                "include with '_'."
            )
    if not found.keys() & known:
        raise InputError(f"The folder {str(folder)!r} holds none of the templates: {quoted(known, most=20)}.")
    try:
        return {name: file.read_text("utf-8-sig") for name, file in found.items()}
    except UnicodeDecodeError as error:
        raise InputError("A template is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise InputError(f"Cannot read the template {error.filename!r}: {error.strerror}.") from error


def _side_by_side(blocks: Sequence[Plain]) -> Iterator[list[Plain]]:
    """Blocks one at a time, but two narrow ones together."""
    row: list[Plain] = []
    for block in blocks:
        if row and not (len(row) == 1 and row[0].get("is_half") and block.get("is_half")):
            yield row
            row = []
        row.append(block)
    if row:
        yield row


def _in_two_columns(sections: Sequence[Plain]) -> list[Sequence[Plain]]:
    """The contents, cut near the middle. WeasyPrint's own balancing of columns is slow."""
    lines = list(accumulate(1 + len(section["exhibits"]) for section in sections))
    cut = 1 + min(range(len(lines)), key=lambda i: abs(2 * lines[i] - lines[-1] - 1))
    return [sections[:cut], sections[cut:]]


def _harmless(value: object) -> object:
    """Control characters have no glyph, and PDF/A allows no missing one."""
    return printable(re.sub(r"[\t\r\n]", " ", value)) if type(value) is str else value
