"""Putting a package on disk: all of it or none, and at the cost of no file that is not its own."""

import os
import shutil
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from ccreport.errors import InputError, quoted
from ccreport.files import check_writable, writing
from ccreport.package.manifest import MANIFEST, read_manifest, state_of
from ccreport.signals import signals_held

STAGE = ".ccreport.part"
LONGEST_WAIT_SECONDS = 10


def check_destination(folder: Path, names: Collection[str], inputs: Iterable[Path]) -> None:
    """Refuse, before any work is done, a folder that `write_folder` would refuse."""
    with signals_held() as stop_if_signalled, writing(folder):
        if _exists(folder):
            with _staged(folder, stop_if_signalled):
                _replaceable(folder, names, inputs)


def _replaceable(folder: Path, names: Collection[str], inputs: Iterable[Path]) -> list[str]:
    """An earlier package's files. Refuses a folder where writing these names would lose something."""
    own, listed = [], {}
    with suppress(InputError):
        listed = read_manifest(folder).files
        own = [MANIFEST, *(name for name in listed if state_of(folder, name, listed[name]) == "intact")]
    for path in inputs:
        if any((folder / name).exists() and path.samefile(folder / name) for name in (*own, *names)):
            raise InputError(
                f"The package would overwrite {path.name!r}, which is an input. Choose another folder."
            )
    taken = [name for name in names if name not in own and os.path.lexists(folder / name)]
    for parent in sorted({name.rpartition("/")[0] for name in names} - {""}):
        if (folder / parent).is_symlink() or (folder / parent).is_file():
            taken.append(parent)
    if taken:
        why = "changed since ccreport wrote" if set(taken) <= set(listed) else "not part of a package in"
        raise InputError(
            f"The package would overwrite {quoted(taken)}, {why} {str(folder)!r}. Move or delete "
            f"{'it' if len(taken) == 1 else 'them'}, or choose another folder."
        )
    for name in own:
        check_writable(folder / name)
    return own


def write_folder(folder: Path, contents: Mapping[str, bytes], inputs: Iterable[Path]) -> None:
    """Draft everything. A new folder then appears in one step, and an old one's files are swapped."""
    with signals_held() as stop_if_signalled, writing(folder):
        if not _exists(folder) and _create(folder, contents, stop_if_signalled):
            return
        with _staged(folder, stop_if_signalled) as stage:
            own = _replaceable(folder, contents, inputs)
            _draft(stage / "new", contents)
            stop_if_signalled()
            _swap(folder, stage, own, contents, stop_if_signalled)
            shutil.rmtree(stage / "old", ignore_errors=True)


def _exists(folder: Path) -> bool:
    try:
        folder.lstat()
    except FileNotFoundError:
        return False
    if not folder.is_dir():
        raise InputError(f"{str(folder)!r} is not a folder. Choose another name for the package.")
    return True


def _create(folder: Path, contents: Mapping[str, bytes], stop_if_signalled: Callable[[], None]) -> bool:
    """False if another run has made the folder meanwhile."""
    draft = folder.parent / f".{uuid4().hex}.part"
    try:
        _draft(draft, contents)
        stop_if_signalled()
        draft.rename(folder)
    except OSError:
        if _exists(folder):
            return False
        raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return True


def _draft(place: Path, contents: Mapping[str, bytes]) -> None:
    for name, content in contents.items():
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        (place / name).write_bytes(content)


@contextmanager
def _staged(folder: Path, stop_if_signalled: Callable[[], None]) -> Iterator[Path]:
    """A place for drafts, which is also the lock on the package: only one run can make a directory."""
    stage, deadline = folder / STAGE, time.monotonic() + LONGEST_WAIT_SECONDS
    while True:
        with suppress(FileExistsError):
            stage.mkdir()
            break
        if time.monotonic() > deadline:
            raise InputError(
                f"Another run is writing {str(folder)!r}, or was killed as it did. If none is running, "
                f"delete that folder or choose another. Any files that it moved aside are in {STAGE!r} there."
            )
        stop_if_signalled()
        time.sleep(0.05)
    try:
        yield stage
    finally:
        # Should putting the old files back have failed too, they stay here.
        shutil.rmtree(stage / "new", ignore_errors=True)
        _remove_if_empty([*stage.glob("old/*/"), stage / "old", stage])


def _swap(
    folder: Path,
    stage: Path,
    old: Collection[str],
    new: Collection[str],
    stop_if_signalled: Callable[[], None],
) -> None:
    """The old manifest goes first and the new one comes last, so that no mixture passes for a package."""
    moves = [(folder / name, stage / "old" / name) for name in old]
    moves += [
        (stage / "new" / name, folder / name) for name in sorted(new, key=lambda name: name == MANIFEST)
    ]
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
            done.append((source, target))
        stop_if_signalled()
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        raise
    finally:
        _remove_if_empty({(folder / name).parent for name in (*old, *new)} - {folder})


def _remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
