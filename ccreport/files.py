"""Writing output so that nothing is lost, and reading it back."""

import hashlib
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import msgspec

from ccreport.errors import InputError
from ccreport.signals import signals_held

PathLike = str | os.PathLike[str]
LARGEST_STORED_BYTES = 256 << 20


def refuse_overwrite(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """Refuse an output that cannot be written, or that is also an input, under whatever name or link."""
    existing = [path for path in inputs if os.path.exists(path)]  # noqa: PTH110 - Path's raises on a long name.
    for output in map(Path, outputs):
        if check_writable(output) and any(output.samefile(path) for path in existing):
            raise InputError(f"The output {output.name!r} is also an input. Choose another name for it.")


def refuse_other_kind(path: Path, what: str, *fields: str) -> None:
    """Let output replace only its own kind: a file with one of these as a column, or as a key of its JSON.

    Data and models end in .csv and .json as results do, and cannot be made again.
    """
    suffix = path.suffix.lower()
    if not (check_writable(path) and suffix in (".csv", ".tsv", ".json") and path.stat().st_size):
        return
    found: Iterable[str] = ()
    with writing(path), path.open("rb") as file, suppress(ValueError, RecursionError):
        if suffix == ".json":
            found = msgspec.json.decode(file.read(LARGEST_STORED_BYTES), type=dict[str, msgspec.Raw])
        else:
            found = re.findall(r"\w+", file.readline(LARGEST_STORED_BYTES).decode(errors="replace"))
    if set(fields).isdisjoint(found):
        raise InputError(
            f"{str(path)!r} exists, and is not {what} that ccreport wrote. Choose another name, or delete "
            "that file first if you no longer need it."
        )


def check_writable(path: Path) -> bool:
    """Refuse a name that cannot be written, or a file that is protected. Returns whether the file exists."""
    with writing(path):
        try:
            mode = path.stat().st_mode
        except FileNotFoundError:
            return False
        if not stat.S_ISREG(mode):
            raise InputError(f"Cannot write {str(path)!r}: it is not a file. Choose another name.")
        # A rename would replace it all the same.
        if not (mode & 0o222 and os.access(path, os.W_OK)):
            raise InputError(f"{str(path)!r} is read-only. Choose another name, or make that file writable.")
        path.open("ab").close()  # Windows refuses this while another program has it open.
    return True


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Say which output the system refused, and why."""
    try:
        yield
    except OSError as error:
        advice = "Close it if it is open, or choose" if isinstance(error, PermissionError) else "Choose"
        raise InputError(
            f"Cannot write {str(path)!r}: {error.strerror}. {advice} another name or place."
        ) from error


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Replace each file in one step, and none of them until all are on disk."""
    drafts: list[tuple[Path, Path, int]] = []
    with signals_held() as stop_if_signalled, ExitStack() as tidy:
        for path, content in contents.items():
            with writing(path):
                target = Path(os.path.realpath(path))
                target.parent.mkdir(parents=True, exist_ok=True)
                exists, draft = check_writable(path), target.with_name(f".{uuid4().hex}.part")
                # An empty file shows the mode that a new one gets here. The draft itself is private.
                draft.touch(exist_ok=False)
                tidy.callback(draft.unlink, missing_ok=True)
                drafts.append((draft, target, (target if exists else draft).stat().st_mode))
                draft.unlink()
                draft.touch(0o600, exist_ok=False)
                draft.write_bytes(content)
        stop_if_signalled()
        for draft, target, mode in drafts:
            with writing(target):
                if draft.stat().st_mode != mode:  # Some file systems have one mode, and refuse a change.
                    draft.chmod(mode)
                draft.replace(target)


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
