"""Which reader opens a file, and which options that reader takes."""

import os
import re
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from ccreport.data.source import Source
from ccreport.errors import InputError, did_you_mean
from ccreport.genetics.conversion import refuse_unconverted


class _Format(NamedTuple):
    module: str
    source: str
    options: tuple[str, ...] = ()


_TEXT = _Format(".delimited", "Delimited", ("encoding", "decimal", "separator", "skip"))
_FORMATS = {
    suffix: format_
    for suffixes, format_ in {
        ".xlsx .xlsm .xlsb .xls .ods": _Format(".excel", "Workbook", ("sheet", "decimal", "skip")),
        ".parquet .pq": _Format(".parquet", "Parquet"),
        ".dta .sav .zsav .sas7bdat": _Format(".labelled", "Labelled", ("encoding",)),
        ".xpt": _Format(".labelled", "Labelled", ("sheet", "encoding")),
        ".rds": _Format(".r", "RFrame", ("encoding",)),
        ".rdata .rda": _Format(".r", "RFrame", ("sheet", "encoding")),
        ".raw": _Format("ccreport.genetics.plink", "Raw", ("encoding",)),
        ".bed .pgen": _Format("ccreport.genetics.plink", "binary_source"),
    }.items()
    for suffix in suffixes.split()
}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_PACKED = (".gz", ".bz2", ".xz")


def _format_of(path: Path) -> _Format:
    name = Path(path.stem) if path.suffix.lower() in _PACKED else path
    return _FORMATS.get(name.suffix.lower(), _TEXT)


def options_of(path: Path) -> tuple[str, ...]:
    return _format_of(path).options


def open_file(path: Path, options: Mapping[str, object]) -> Source:
    format_ = _format_of(path)
    is_pattern = format_.source == "binary_source" and re.search(r"[*?[]", str(path))
    if not is_pattern and not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a name that is too long.
        beside = [entry.name for entry in path.parent.glob("*")] if os.path.isdir(path.parent) else []  # noqa: PTH112
        raise InputError(f"There is no file {str(path)[:200]!r}.{did_you_mean(path.name, beside)}")
    if path.is_dir():
        raise InputError(f"{str(path)!r} is a folder. Name a data file.")
    suffix = path.suffix.lower()
    packed = suffix in _PACKED
    refuse_unconverted(path)
    is_text = format_.source in ("Delimited", "Raw")
    if not is_text and not is_pattern and not path.is_file():
        raise InputError(f"{path.name!r} is a pipe, and only text is read from one. Save it as a file.")
    if suffix == ".zip" or (packed and not is_text):
        raise InputError(f"{path.name!r} is compressed. Unpack it first: only text is read through gzip.")
    refuse_options(options, format_.options, repr(path.name))
    source: Source = getattr(import_module(format_.module, __package__), format_.source)(path, **options)
    return source


def separator_character(separator: object) -> str:
    character = _SEPARATOR_NAMES.get(str(separator).lower(), str(separator))
    if len(character) != 1 or not character.isascii() or character.isalnum() or character in '"\r\n\0':
        raise InputError(
            f"--separator (separator=) must be one mark, such as ';', or 'tab' or 'space', not {separator!r}."
        )
    return character


def refuse_options(options: Mapping[str, object], allowed: tuple[str, ...], what: str) -> None:
    for name in options:
        if name not in allowed:
            raise InputError(f"--{name} ({name}=) does not apply to {what}. Leave it out.")
