"""The data sets of a SAS transport file, which pyreadstat would run together."""

import mmap
import re
from pathlib import Path

from ccreport.data.source import reading
from ccreport.errors import InputError, did_you_mean, quoted

_RECORD = 80
_MEMBER = re.compile(rb"HEADER RECORD\*{7}MEMB(ER|V8)  HEADER RECORD!{7}")
_NAME_AT = 2 * _RECORD + 8
_NAME_BYTES = {b"ER": 8, b"V8": 32}


def chosen_member(path: Path, sheet: str | int | None) -> bytes | None:
    """A transport file of the chosen data set alone, or None where the file is that already."""
    label = repr(path.name)
    # A transport file does not count its rows, but it is made of whole records.
    if path.stat().st_size % _RECORD:
        raise InputError(
            f"{label} is cut short, or is not an XPORT file (PROC CPORT's files are not read). Copy it "
            "again, as a binary file."
        )
    with (
        reading(path, "a SAS transport file"),
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        members = [(at.start(), at[1]) for at in _MEMBER.finditer(content) if not at.start() % _RECORD]
        names = [
            content[start + _NAME_AT : start + _NAME_AT + _NAME_BYTES[version]].decode("latin-1").strip()
            for start, version in members
        ]
        if not names or (sheet is None and len(names) == 1):
            return None
        bounds = [*(start for start, _ in members), len(content)]
        for at, name in enumerate(names):
            if sheet is not None and str(sheet).strip().upper() in (name.upper(), str(at + 1)):
                return content[: bounds[0]] + content[bounds[at] : bounds[at + 1]]
    raise InputError(
        f"{label} holds the data set{'s' * (len(names) > 1)} {quoted(names)}. Choose one with --sheet "
        f"(sheet=).{did_you_mean(str(sheet or ''), names)}"
    )
