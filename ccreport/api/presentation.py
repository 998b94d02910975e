"""A report's title, paper and logo."""

import base64
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from ccreport.errors import InputError
from ccreport.files import PathLike
from ccreport.result import Document

Paper = Literal["letter", "a4"]
LARGEST_LOGO_BYTES = 5 << 20


def document_with(
    document: Document, title: str | None = None, paper: Paper | None = None, logo: PathLike | None = None
) -> Document:
    """The document, with whichever of these are given."""
    if paper not in (None, "letter", "a4"):
        raise InputError(f"The paper must be 'letter' or 'a4', not {paper!r}.")
    given = {
        "title": title,
        "paper": paper,
        "logo": None if logo is None else _data_uri(Path(logo).expanduser()),
    }
    return replace(document, **{name: value for name, value in given.items() if value is not None})


def _data_uri(path: Path) -> str:
    from PIL import Image

    try:
        if path.stat().st_size > LARGEST_LOGO_BYTES:
            raise InputError(
                f"The logo {path.name!r} is over {LARGEST_LOGO_BYTES >> 20} MB. Use a smaller image."
            )
        with Image.open(path, formats=["PNG", "JPEG"]) as image:
            image.load()
            kind = "png" if image.format == "PNG" else "jpeg"
        return f"data:image/{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
    except (OSError, Image.DecompressionBombError):
        raise InputError(
            f"The logo {path.name!r} cannot be read as an image. Give a PNG or JPEG file."
        ) from None
