"""Repairs to the fonts that WeasyPrint embeds whole.

It names them as if they were subsets, repeats one for each weight that it imitates, and embeds a whole
collection (as most CJK fonts are) where one face belongs.
"""

import io
import re
from collections.abc import Mapping

import pikepdf
from pikepdf import Name

_SUBSET_TAG = re.compile(r"^/[A-Z]{6}\+")


def tidy_fonts(pdf: pikepdf.Pdf, faces: Mapping[str, int]) -> None:
    """`faces` gives each font's index in its file, by its name in the PDF."""
    programs: dict[tuple[bytes, int], tuple[bool, pikepdf.Object]] = {}
    for font in pdf.objects:
        if not (isinstance(font, pikepdf.Dictionary) and Name.DescendantFonts in font):
            continue
        glyphs = font.DescendantFonts[0]
        descriptor = glyphs.FontDescriptor
        key = Name.FontFile2 if Name.FontFile2 in descriptor else Name.FontFile3
        source = descriptor[key].read_bytes(), faces[str(font.BaseFont)]
        del descriptor[key]
        if source not in programs:
            content = _one_face(*source)
            is_cff = content.startswith(b"OTTO")
            details = {"/Subtype": Name.OpenType} if is_cff else {"/Length1": len(content)}
            programs[source] = is_cff, pdf.make_stream(content, pikepdf.Dictionary(details))
        is_cff, program = programs[source]
        descriptor[Name.FontFile3 if is_cff else Name.FontFile2] = program
        glyphs.Subtype = Name.CIDFontType0 if is_cff else Name.CIDFontType2
        font.BaseFont = glyphs.BaseFont = descriptor.FontName = Name(_SUBSET_TAG.sub("/", str(font.BaseFont)))


def _one_face(content: bytes, index: int) -> bytes:
    if not content.startswith(b"ttcf"):
        return content
    from fontTools.ttLib import TTFont  # type: ignore[import-untyped,unused-ignore]

    face = io.BytesIO()
    TTFont(io.BytesIO(content), fontNumber=index, recalcTimestamp=False, recalcBBoxes=False).save(face)
    return face.getvalue()
