"""A file's bytes, unpacked within the limit."""

import bz2
import gzip
import io
import lzma
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from ccreport.data import limits
from ccreport.errors import InputError

_OPENERS: dict[tuple[bytes, ...], Callable[[BinaryIO], io.BufferedIOBase]] = {
    (b"\x1f\x8b",): lambda file: gzip.GzipFile(fileobj=file),
    tuple(b"BZh%d1AY" % level for level in range(1, 10)): bz2.BZ2File,
    (b"\xfd7zXZ",): lzma.LZMAFile,
}
_ZSTD = b"\x28\xb5\x2f\xfd"
_BLOCK_BYTES = 2**24
_USUAL_RATIO = 100


def open_packed(file: BinaryIO) -> io.BufferedIOBase | None:
    """The unpacked stream of a compressed file, from its start, or None for any other file."""
    file.seek(0)
    start = file.read(8)
    file.seek(0)
    return next((opener(file) for magic, opener in _OPENERS.items() if start.startswith(magic)), None)


def unpack(path: Path, piped: bytes | None = None) -> bytearray | None:
    """The content of a compressed file, or of what came through its pipe. None if it is not compressed."""
    with path.open("rb") if piped is None else io.BytesIO(piped) as file:
        if file.read(len(_ZSTD)) == _ZSTD:
            raise InputError(
                f"{path.name!r} is compressed with zstd, and only gzip, bzip2 and xz are read. Unpack it "
                'or, in R, save the frame again with saveRDS(frame, "data.rds", compress = "gzip").'
            )
        packed_size = file.seek(0, io.SEEK_END)
        if (stream := open_packed(file)) is None:
            return None
        content, may_be_oversize = bytearray(), True
        with stream:
            while block := stream.read(_BLOCK_BYTES):
                content += block
                ratio = len(content) / file.tell()
                suspect = ratio > _USUAL_RATIO or ratio * packed_size > limits.MAX_UNPACKED_BYTES
                if suspect and may_be_oversize:
                    _measure_rest(stream, repr(path.name))
                    may_be_oversize = False
        return content


def _measure_rest(stream: io.BufferedIOBase, label: str) -> None:
    """Unpack to the end and keep nothing, so that a refusal costs no memory. Then go back."""
    position = stream.tell()
    while stream.tell() <= limits.MAX_UNPACKED_BYTES and stream.read(_BLOCK_BYTES):
        pass
    limits.refuse_oversize(stream.tell(), label)
    stream.seek(position)
