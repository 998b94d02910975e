"""Putting a package on disk: all of it or none, and at the cost of no file that is not its own."""

import os
import shutil
import signal
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from ccreport.errors import InputError, quoted
from ccreport.package.manifest import MANIFEST, read_manifest, state_of


def check_destination(folder: Path, names: Collection[str], inputs: Iterable[Path]) -> list[str]:
    """Refuse a folder where writing these names would lose something. Returns an earlier package's files."""
    if not os.path.lexists(folder):
        return []
    if not folder.is_dir():
        raise InputError(f"{str(folder)!r} is not a folder. Choose another name for the package.")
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
    return own


def write_folder(folder: Path, contents: Mapping[str, bytes], inputs: Iterable[Path]) -> None:
    """Draft everything. A new folder then appears in one step, and an old one's files are swapped."""
    own = check_destination(folder, contents, inputs)
    existed = folder.exists()
    stage = (folder if existed else folder.parent) / f".{uuid4().hex}.part"
    with _signals_held() as stop_if_signalled:
        try:
            for name, content in contents.items():
                (stage / "new" / name).parent.mkdir(parents=True, exist_ok=True)
                (stage / "new" / name).write_bytes(content)
            stop_if_signalled()
            if existed:
                _swap(folder, stage, own, contents, stop_if_signalled)
            else:
                (stage / "new").rename(folder)
            shutil.rmtree(stage, ignore_errors=True)
        except OSError as error:
            raise InputError(
                f"Cannot write {str(folder)!r}: {error.strerror}. Choose another place."
            ) from error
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


@contextmanager
def _signals_held() -> Iterator[Callable[[], None]]:
    """Hold back Ctrl-C and a request to end, so that the block chooses where to stop and can tidy up."""
    held: list[int] = []

    def stop_if_signalled() -> None:
        if held:
            raise KeyboardInterrupt

    handlers = {}
    with suppress(ValueError):  # Only the main thread handles signals.
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) not in (None, signal.SIG_IGN):
                handlers[number] = signal.signal(number, lambda caught, _: held.append(caught))
    try:
        yield stop_if_signalled
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for caught in held:
            signal.raise_signal(caught)
