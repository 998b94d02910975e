"""Limits on input, set well above real use."""

from ccreport.errors import InputError

MAX_COLUMNS = 1_000_000
MAX_LEVELS = 1_000
MAX_UNPACKED_BYTES = 4 * 2**30


def refuse_oversize(size: int, label: str) -> None:
    """Refuse compressed data that would unpack past the limit."""
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{label} unpacks to more than the limit of {MAX_UNPACKED_BYTES / 2**30:g} GiB. "
            "Save only the columns that you need, or save it as uncompressed CSV."
        )
