"""Writing output so that nothing is lost, and reading it back."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import msgspec

from ccreport.errors import InputError

PathLike = str | os.PathLike[str]
LARGEST_STORED_BYTES = 256 << 20


def refuse_overwrite(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """Refuse an output that is also an input, under whatever name or link."""
    existing = [Path(path) for path in inputs if Path(path).exists()]
    for output in map(Path, outputs):
        if output.exists() and any(output.samefile(path) for path in existing):
            raise InputError(f"The output {output.name!r} is also an input. Choose another name for it.")


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Replace each file in one step, and none of them until all are on disk."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            target = path.resolve()
            if target.exists() and not target.is_file():
                raise InputError(f"Cannot write {str(path)!r}: it is not a file. Choose another name.")
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = drafts[target] = target.with_name(f".{uuid4().hex}.part")
            draft.write_bytes(content)
            if target.exists():
                draft.chmod(target.stat().st_mode)
        for target, draft in drafts.items():
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {str(path)!r}: {error.strerror}. Choose another place.") from error
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


Stored = TypeVar("Stored")


class Damaged(InputError):
    """A file is not what ccreport wrote."""


class _Versioned(msgspec.Struct):
    format: int


def read_stored(path: Path, layout: type[Stored], what: str, newest_format: int) -> Stored:
    """Read one of ccreport's own JSON files, which is only ever data."""
    try:
        if path.stat().st_size > LARGEST_STORED_BYTES:
            raise Damaged(f"{path.name!r} is over {LARGEST_STORED_BYTES >> 20} MB, so it is not a {what}.")
        text = path.read_text(encoding="utf-8-sig")
        found = msgspec.json.decode(text, type=_Versioned).format
        if not 1 <= found <= newest_format:
            raise InputError(
                f"The {what} {path.name!r} has format {found}, and this ccreport reads up to {newest_format}."
                " Upgrade ccreport."
            )
        return msgspec.json.decode(text, type=layout)
    except OSError as error:
        raise InputError(f"Cannot read the {what} {str(path)!r}: {error.strerror}.") from error
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Damaged(f"{path.name!r} is not a ccreport {what}, or is damaged: {error}.") from error


def json_bytes(record: msgspec.Struct) -> bytes:
    """Indented JSON at full precision."""
    return msgspec.json.format(msgspec.json.encode(record, enc_hook=_plain_number), indent=1) + b"\n"


def _plain_number(value: Any) -> Any:
    """NumPy's scalars, as Python's."""
    return value.item()


def sha256(path: Path) -> str:
    try:
        if path.is_fifo():
            raise InputError(f"{path.name!r} is a pipe, so its hash cannot be recorded. Save it as a file.")
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path.name!r} to record its hash: {error.strerror}.") from error
