"""A page of HTML as PDF/A-2b, in the form that the FDA's PDF specifications ask for."""

import contextlib
import io
from collections.abc import Mapping
from typing import Any

import pikepdf
from PIL import Image, UnidentifiedImageError

from ccreport.errors import InputError

try:
    # Without Pango, WeasyPrint prints advice of its own before it fails.
    with contextlib.redirect_stdout(io.StringIO()):
        import weasyprint
        from weasyprint.text.fonts import FontConfiguration
        from weasyprint.urls import FatalURLFetchingError, URLFetcher, URLFetcherResponse

        from ccreport.report.pdf_fonts import embed_whole
except OSError as error:
    raise InputError(
        "A PDF needs the Pango library, which could not be loaded. On Debian or Ubuntu, run "
        "'apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0'; with conda, "
        "'conda install -c conda-forge pango'. An HTML report needs none of this."
    ) from error

_IMAGE_FORMATS = ("PNG", "JPEG", "MPO", "GIF", "WEBP", "BMP")


class MissingGlyphs(InputError):
    def __init__(self, characters: str) -> None:
        super().__init__(f"No installed font has the characters {characters!r}. Install one that has them.")
        self.characters = characters


class _Embedded(URLFetcher):  # type: ignore[misc]
    """Serves the report's fonts, figures and data URIs, and refuses every file and address."""

    def __init__(self, resources: Mapping[str, bytes]) -> None:
        super().__init__(allowed_protocols={"data"}, fail_on_errors=True)
        self._resources = resources

    def fetch(self, url: str, headers: Any = None) -> Any:
        if url in self._resources:
            kind = "image/svg+xml" if url.endswith(".svg") else "font/ttf"
            return URLFetcherResponse(url, self._resources[url], {"Content-Type": kind})
        response = super().fetch(url, headers)
        with contextlib.closing(response):
            content = response.read()
        # WeasyPrint hands any image to Pillow, which has Ghostscript run one that is PostScript.
        with contextlib.suppress(UnidentifiedImageError), Image.open(io.BytesIO(content)) as image:
            if image.format not in _IMAGE_FORMATS:
                raise InputError(f"An image in the report has the format {image.format}. Convert it to PNG.")
        return URLFetcherResponse(url, content, response.headers)


def to_pdf(page: str, resources: Mapping[str, bytes]) -> bytes:
    try:
        # With a base, a relative address reaches the fetcher and is refused, not dropped in silence.
        source = weasyprint.HTML(string=page, base_url="file:///", url_fetcher=_Embedded(resources))
        options = {"pdf_variant": "pdf/a-2b", "pdf_tags": True}
        document = source.render(font_config=FontConfiguration(), **options)
        draft = document.write_pdf(uncompressed_pdf=True, **options)
    except FatalURLFetchingError as error:
        if isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        raise InputError(f"{error}: a report reads no file or address. Embed it as a data URI.") from error
    if missing := {chr(code) for font in document.fonts.values() for code in font.missing}:
        raise MissingGlyphs("".join(sorted(missing)))
    finished = io.BytesIO()
    with pikepdf.open(io.BytesIO(draft)) as pdf:
        pdf.Root.PageMode = pikepdf.Name.UseOutlines
        embed_whole(pdf, document.fonts.values())
        # In object streams, the bookmarks would get wrong hints for fast web view.
        unpacked = pikepdf.ObjectStreamMode.disable
        pdf.save(finished, linearize=True, deterministic_id=True, object_stream_mode=unpacked)
    return finished.getvalue()
