"""A file's bytes, unpacked within the limit."""

import bz2
import gzip
import lzma
from collections.abc import Callable
from io import BufferedIOBase
from pathlib import Path

from ccreport.data.limits import refuse_oversize

_OPENERS: dict[tuple[bytes, ...], Callable[[Path], BufferedIOBase]] = {
    (b"\x1f\x8b",): gzip.GzipFile,
    tuple(b"BZh%d1AY" % level for level in range(1, 10)): bz2.BZ2File,
    (b"\xfd7zXZ",): lzma.LZMAFile,
}


def open_packed(path: Path) -> BufferedIOBase | None:
    """The unpacked stream of a compressed file, or None for any other file."""
    with path.open("rb") as file:
        start = file.read(8)
    return next((opener(path) for magic, opener in _OPENERS.items() if start.startswith(magic)), None)


def unpack(path: Path) -> bytearray | None:
    if (stream := open_packed(path)) is None:
        return None
    content = bytearray()
    with stream:
        while block := stream.read(2**24):
            refuse_oversize(len(content) + len(block), repr(path.name))
            content += block
    return content
