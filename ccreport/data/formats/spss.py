"""What pyreadstat does not tell of an SPSS file's header."""

import struct
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ccreport.data.source import reading
from ccreport.errors import InputError

_KIND = "an SPSS file"
_HEADER_BYTES = 176
_VARIABLE_RECORD = 2


def refuse_fatal_header(path: Path) -> None:
    """A damaged SPSS header can crash pyreadstat, and the user's session with it, so a child goes first."""
    code = "import sys, pyreadstat; pyreadstat.read_sav(sys.argv[1], metadataonly=True, output_format='dict')"
    with reading(path, _KIND):
        trial = subprocess.run([sys.executable, "-P", "-c", code, path], capture_output=True, check=False)
    if trial.returncode not in (0, 1):  # 1 is an ordinary exception, which the real read will report.
        raise _damaged(path)


def weight_column(path: Path, numeric_columns: Sequence[str]) -> str | None:
    """The column of WEIGHT BY, if the file was saved with it on.

    The header gives the number of its variable record. Text takes a record for each 8 bytes, so only the
    numeric records are counted.
    """
    with reading(path, _KIND), path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
        order = "<" if struct.unpack_from("<i", header, 64)[0] in (2, 3) else ">"
        (index,) = struct.unpack_from(f"{order}i", header, 76)
        if not index:
            return None
        numeric = []
        for _ in range(index):
            record, width, has_label, missing_codes = struct.unpack(f"{order}4i16x", file.read(32))
            if record != _VARIABLE_RECORD:
                raise _damaged(path)
            label = struct.unpack(f"{order}I", file.read(4))[0] if has_label else 0
            file.seek(label + -label % 4 + 8 * abs(missing_codes), 1)
            numeric.append(width == 0)
        if not numeric or not numeric[-1]:
            raise _damaged(path)
        return numeric_columns[sum(numeric) - 1]


def _damaged(path: Path) -> InputError:
    return InputError(f"The header of {path.name!r} is damaged. Save the file again from SPSS.")
