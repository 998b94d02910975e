"""Writing output so that nothing is lost."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from uuid import uuid4

from ccreport.errors import InputError

PathLike = str | os.PathLike[str]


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
