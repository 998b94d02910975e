"""Whole fonts in place of the subsets that WeasyPrint embeds.

Its own `full_fonts` embeds a collection (as most CJK fonts are) where one face belongs, and maps every glyph
to text, which is slow to write and to read. Its subsets keep their glyphs' numbers, so the whole font fits.
"""

import io
import re
from collections.abc import Iterable
from typing import Any

import pikepdf
from pikepdf import Name
from weasyprint.text.fonts import get_hb_object_data

_SUBSET_TAG = re.compile(r"^/[A-Z]{6}\+")


def embed_whole(pdf: pikepdf.Pdf, fonts: Iterable[Any]) -> None:
    """`fonts` are WeasyPrint's. PDF has no variable or colour fonts, so those stay as it converted them."""
    sources = {
        font.name.decode(): (get_hb_object_data(font.hb_face), font.index)
        for font in fonts
        if not ("fvar" in font.tables or font.png or font.svg or font.colr)
    }
    programs: dict[tuple[bytes, int], pikepdf.Object] = {}
    for font in pdf.objects:
        is_font = isinstance(font, pikepdf.Dictionary) and Name.DescendantFonts in font
        if not is_font or (source := sources.get(str(font.BaseFont))) is None:
            continue
        glyphs = font.DescendantFonts[0]
        descriptor = glyphs.FontDescriptor
        key = Name.FontFile2 if Name.FontFile2 in descriptor else Name.FontFile3
        if source not in programs:
            content, programs[source] = _one_face(*source), descriptor[key]
            descriptor[key].write(content)
            if key == Name.FontFile2:
                descriptor[key].Length1 = len(content)
        descriptor[key] = programs[source]
        if Name.CIDSet in descriptor:
            del descriptor.CIDSet
        name = Name(_SUBSET_TAG.sub("/", str(font.BaseFont)))
        font.BaseFont = glyphs.BaseFont = descriptor.FontName = name


def _one_face(content: bytes, index: int) -> bytes:
    if not content.startswith(b"ttcf"):
        return content
    from fontTools.ttLib import TTFont  # type: ignore[import-untyped,unused-ignore]

    face = io.BytesIO()
    TTFont(io.BytesIO(content), fontNumber=index, recalcTimestamp=False, recalcBBoxes=False).save(face)
    return face.getvalue()
