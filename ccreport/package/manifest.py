"""The manifest: what a package holds, and what it was made from."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from ccreport.errors import InputError
from ccreport.files import Damaged, json_bytes, read_stored, sha256
from ccreport.result import Provenance

MANIFEST = "manifest.json"
MANIFEST_FORMAT = 1
_PART = r"[^/\\:\x00]*[^/\\:\x00.][^/\\:\x00]*"
Inside = Annotated[str, Meta(pattern=rf"\A{_PART}(/{_PART})*\Z")]
"""A relative path that cannot lead out of the folder."""

State = Literal["intact", "altered", "missing"]


class Manifest(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    format: int = MANIFEST_FORMAT
    kind: Literal["ccreport validation package"] = "ccreport validation package"
    created: str
    versions: dict[str, str]
    seed: int
    data: dict[str, dict[str, str]]
    """For the development and the validation data, which stay outside: each file's SHA-256 by its name."""
    files: dict[Inside, str]
    """The SHA-256 of every other file of the package."""
    checksum: str = ""
    """Of all the above. It shows an edit to the manifest, though not a forgery."""

    @property
    def expected_checksum(self) -> str:
        # Without defaults, so that a key added in a later release cannot change an earlier checksum.
        content = [self.format, self.created, self.versions, self.seed, self.data, self.files]
        return digest(msgspec.json.encode(content, order="sorted"))


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def manifest_bytes(
    contents: Mapping[str, bytes],
    provenance: Provenance,
    versions: Mapping[str, str],
    data: dict[str, dict[str, str]],
) -> bytes:
    manifest = Manifest(
        created=provenance.created,
        versions=provenance.versions | dict(versions),
        seed=provenance.seed,
        data=data,
        files={name: digest(contents[name]) for name in sorted(contents)},
    )
    return json_bytes(msgspec.structs.replace(manifest, checksum=manifest.expected_checksum))


def read_manifest(folder: Path) -> Manifest:
    if not is_plain_file(folder, MANIFEST):
        raise Damaged(f"{MANIFEST} is not an ordinary file.")
    return read_stored(folder / MANIFEST, Manifest, "manifest", MANIFEST_FORMAT)


def is_plain_file(folder: Path, name: str) -> bool:
    """An ordinary file, reached through no link."""
    path = folder
    for part in name.split("/"):
        if os.path.islink(path := path / part):  # noqa: PTH114 - Path's own raises on a name too long.
            return False
    return os.path.isfile(path)  # noqa: PTH113


def state_of(folder: Path, name: str, expected: str) -> State:
    if is_plain_file(folder, name):
        return "intact" if sha256(folder / name) == expected else "altered"
    return "altered" if os.path.lexists(folder / name) else "missing"


def names_in(folder: Path) -> list[str]:
    """Everything but folders. A link is named, and never followed."""

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot list {error.filename!r}: {error.strerror}.")

    names = []
    for parent, folders, files in os.walk(folder, onerror=refuse):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        names += [Path(parent, name).relative_to(folder).as_posix() for name in (*files, *links)]
    return sorted(names)
