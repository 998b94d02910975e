"""Sections become pages, through templates that the user may override."""

import base64
import gc
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from markupsafe import Markup

from ccreport.errors import InputError, quoted
from ccreport.report.blocks import Block, Figure, ReportTable, Section, numbering
from ccreport.report.plots.shaping import lift_labels
from ccreport.report.templating import Templates, plain
from ccreport.result import Document

Format = Literal["html", "pdf"]

FONT_FILES = ("STIXGeneral.ttf", "STIXGeneralBol.ttf", "STIXGeneralItalic.ttf")
_BRIEF_LINES = 130
_LOGO = re.compile(r"data:image/(png|jpeg);base64,[A-Za-z0-9+/=]+")
_POLICY = Markup(
    '<meta http-equiv="Content-Security-Policy" '
    """content="default-src 'none'; img-src data:; font-src data:; style-src 'unsafe-inline'">"""
)
"""A browser runs no script that follows this, and loads nothing from elsewhere."""


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Imports, figures and layout make many objects that stay in use, so scanning them is time lost."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def render_document(
    sections: Sequence[Section],
    formats: Collection[Format],
    *,
    title: str,
    kind: str,
    created: str,
    document: Document = Document(),  # noqa: B008 (frozen)
    templates: Path | None = None,
    template: str = "base.html",
    context: Mapping[str, Any] | None = None,
) -> dict[str, bytes]:
    """Any sections in the report's style, by format.

    `kind` stands above the title, `created` is an ISO 8601 time, and `document` gives the paper, logo and
    author, and adds the block for signatures if it is a submission.
    """
    if unknown := set(formats) - {"html", "pdf"}:
        raise InputError(f"A report is 'html' or 'pdf', not {quoted(sorted(unknown))}.")
    if document.logo is not None and not _LOGO.fullmatch(document.logo):
        raise InputError("The logo must be a PNG or JPEG image, held in the result as a base64 data URI.")
    chosen = Templates(templates)
    shared: dict[str, Any] = {
        "title": title,
        "kind": kind,
        "created": _time(created),
        "document": document,
        "lacks_glyphs": False,
        "policy": _POLICY,
        "sections": plain(sections),
        "names": numbering(sections),
        "is_brief": _is_brief(sections) and not document.submission,
        "drawings": {key: Markup(svg) for key, svg in drawings(sections).items()},
        **(context or {}),
    }
    rendered = {}
    if "html" in formats:
        fonts = {name: _font_uri(name) for name in FONT_FILES}
        page = chosen.fill(template, medium="html", fonts=fonts, **shared)
        if chosen.overrides.keys() & {template, "base.html"}:  # These could leave the policy out.
            page = f'<!DOCTYPE html><meta charset="utf-8">{_POLICY}\n{page}'
        rendered["html"] = page.encode()
    if "pdf" in formats:
        rendered["pdf"] = _pdf(partial(chosen.fill, template, medium="pdf", **shared), shared["drawings"])
    return rendered


def _pdf(fill: Callable[..., str], drawings: Mapping[str, str]) -> bytes:
    from ccreport.report.pdf import MissingGlyphs, to_pdf

    lifted = {key: lift_labels(svg) for key, svg in drawings.items()}
    labels = {key: overlaid for key, (_, overlaid) in lifted.items()}
    fonts = {name: f"embedded:{name}" for name in FONT_FILES}

    def convert(missing: str) -> bytes:
        codes = {ord(character): f"[U+{ord(character):04X}]" for character in missing}
        page = fill(fonts=fonts, labels=labels, lacks_glyphs=bool(missing))
        resources = {url: _font(name) for name, url in fonts.items()}
        resources |= {
            f"embedded:{key}.svg": svg.translate(codes).encode() for key, (svg, _) in lifted.items()
        }
        return to_pdf(page.translate({key: f"{code} " for key, code in codes.items()}), resources)

    try:
        return convert("")
    except MissingGlyphs as gap:
        # Empty boxes would make different labels look alike, and PDF/A forbids them.
        return convert(gap.characters)


def fragment(template: str, **context: Any) -> str:
    return Templates().fill(template, **context)


def drawings(sections: Sequence[Section]) -> dict[str, str]:
    figures = [block for section in sections for block in section.blocks if isinstance(block, Figure)]
    if not figures:
        return {}
    from ccreport.report.plots.svg import to_svg

    return {figure.key: to_svg(figure) for figure in figures}


def _time(created: str) -> datetime:
    try:
        return datetime.fromisoformat(created)
    except ValueError as error:
        raise InputError(f"The result's time of creation, {created!r}, is not in ISO 8601.") from error


@cache
def _font(name: str) -> bytes:
    """The type is matplotlib's own, so that text and figures match and no machine needs a font installed."""
    return (files("matplotlib") / "mpl-data" / "fonts" / "ttf" / name).read_bytes()


def _font_uri(name: str) -> Markup:
    return Markup(f"data:font/ttf;base64,{base64.b64encode(_font(name)).decode()}")


def _is_brief(sections: Sequence[Section]) -> bool:
    """Whether the pages are surely fewer than the five from which a reviewer expects contents."""

    def lines(block: Block) -> float:
        if isinstance(block, ReportTable):
            return 5 + sum(1.2 + sum(len(cell.text) for cell in row) // 80 for row in block.rows)
        return 4 + 6 * block.height if isinstance(block, Figure) else 2 + len(block.text) // 80

    return sum(4 + sum(map(lines, section.blocks)) for section in sections) < _BRIEF_LINES
