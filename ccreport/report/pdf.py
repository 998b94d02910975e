"""A page of HTML as PDF/A-2b, in the form that the FDA's PDF specifications ask for."""

import contextlib
import io
import re
from collections.abc import Mapping
from typing import Any

import pikepdf

from ccreport.errors import InputError

try:
    # Without Pango, WeasyPrint prints advice of its own before it fails.
    with contextlib.redirect_stdout(io.StringIO()):
        import weasyprint
        from weasyprint.text.fonts import FontConfiguration
        from weasyprint.urls import FatalURLFetchingError, URLFetcher, URLFetcherResponse
except OSError as error:
    raise InputError(
        "A PDF needs the Pango library, which could not be loaded. On Debian or Ubuntu, run "
        "'apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0'; with conda, "
        "'conda install -c conda-forge pango'. An HTML report needs none of this."
    ) from error

_SUBSET_TAG = re.compile(r"^/[A-Z]{6}\+")


class _Embedded(URLFetcher):  # type: ignore[misc]
    """Serves the report's fonts and data URIs, and refuses every file and address."""

    def __init__(self, resources: Mapping[str, bytes]) -> None:
        super().__init__(allowed_protocols={"data"}, fail_on_errors=True)
        self._resources = resources

    def fetch(self, url: str, headers: Any = None) -> Any:
        if url in self._resources:
            return URLFetcherResponse(url, self._resources[url])
        return super().fetch(url, headers)


def to_pdf(page: str, resources: Mapping[str, bytes]) -> bytes:
    try:
        # With a base, a relative address reaches the fetcher and is refused, not dropped in silence.
        source = weasyprint.HTML(string=page, base_url="file:///", url_fetcher=_Embedded(resources))
        options = {"pdf_variant": "pdf/a-2b", "pdf_tags": True, "full_fonts": True}
        document = source.render(font_config=FontConfiguration(), **options)
        draft = document.write_pdf(**options)
    except FatalURLFetchingError as error:
        raise InputError(f"{error}: a report reads no file or address. Embed it as a data URI.") from error
    _refuse_missing_glyphs(document.fonts.values())
    finished = io.BytesIO()
    with pikepdf.open(io.BytesIO(draft)) as pdf:
        pdf.Root.PageMode = pikepdf.Name.UseOutlines
        _mark_fonts_whole(pdf, {font.name.decode(): font.index for font in document.fonts.values()})
        pdf.save(finished, linearize=True, deterministic_id=True)
    return finished.getvalue()


def _refuse_missing_glyphs(fonts: Any) -> None:
    if missing := sorted({chr(code) for font in fonts for code in font.missing}):
        raise InputError(
            f"No installed font has the characters {''.join(missing[:12])!r}, so the PDF would show empty boxes. "
            "Install one that has them (for Chinese, Japanese or Korean on Debian or Ubuntu, fonts-wqy-microhei; "
            "for other scripts, fonts-noto-core), or ask for an HTML report."
        )


def _mark_fonts_whole(pdf: pikepdf.Pdf, faces: Mapping[str, int]) -> None:
    """WeasyPrint names whole fonts as if they were subsets, and embeds a collection where one face belongs."""
    for item in pdf.objects:
        if not isinstance(item, pikepdf.Dictionary):
            continue
        for key in ("/FontFile2", "/FontFile3"):
            if key in item and (content := item[key].read_bytes()).startswith(b"ttcf"):
                _embed_face(item, key, content, faces[str(item.FontName)])
        for key in ("/BaseFont", "/FontName"):
            if key in item:
                item[key] = pikepdf.Name(_SUBSET_TAG.sub("/", str(item[key])))


def _embed_face(descriptor: pikepdf.Object, key: str, collection: bytes, index: int) -> None:
    from fontTools.ttLib import TTFont

    face = io.BytesIO()
    TTFont(io.BytesIO(collection), fontNumber=index, recalcTimestamp=False, recalcBBoxes=False).save(face)
    descriptor[key].write(face.getvalue())
    descriptor[key].Length1 = face.tell()
