"""What a report is made of: sections of paragraphs, tables and figures, not yet in any format."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar, Literal

from ccreport import formatting
from ccreport.formatting import Unit

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

Tone = Literal["good", "bad", "open"]
"""A verdict's colour. Its words always say the same."""

PAGE_WIDTH = 6.6
HALF_WIDTH = 3.2
"""Inches of the print area, as print.css sets it."""


@dataclass(frozen=True)
class Cell:
    """Text, or a number at full precision with what is needed to show it."""

    value: str | float | None
    unit: Unit = "text"
    lower: float | None = None
    upper: float | None = None
    ideal: float | None = None
    """Rounding must not hide that the interval excludes it."""
    draws: int | None = None
    note: str | None = None
    tone: Tone | None = None
    shown: str | None = None
    """Replaces the usual rounding."""
    detail: "Cell | None" = None
    """Shown in brackets, in place of an interval: an SD, or a share."""

    @property
    def has_interval(self) -> bool:
        return self.value is not None and not (self.lower is None and self.upper is None)

    @property
    def text(self) -> str:
        if self.shown is not None:
            return self.shown
        if isinstance(self.value, str):
            return formatting.printable(self.value)
        if self.unit == "p_value":
            return formatting.p_value(self.value, self.draws)
        return formatting.interval(self.value, self.lower, self.upper, self.unit, self.ideal)


BLANK = Cell(None, shown="")


@dataclass(frozen=True)
class ReportTable:
    kind: ClassVar[str] = "table"
    key: str
    """Names the CSV file and the anchor."""
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""
    grouped: bool = False
    """The first column is shown as subheadings."""
    is_half: bool = False
    """Narrow enough to stand beside a figure."""

    def __bool__(self) -> bool:
        return bool(self.rows)

    def without_blank_columns(self) -> "ReportTable":
        return self._columns(
            [i for i in range(len(self.headers)) if any(r[i] is not BLANK for r in self.rows)]
        )

    def only(self, *headers: str) -> "ReportTable":
        """These columns, without the caption that explains the others."""
        return replace(
            self._columns([i for i, header in enumerate(self.headers) if header in headers]), caption=""
        )

    def _columns(self, used: list[int]) -> "ReportTable":
        rows = [[row[i] for i in used] for row in self.rows]
        return replace(self, headers=[self.headers[i] for i in used], rows=rows)


@dataclass(frozen=True)
class Figure:
    kind: ClassVar[str] = "figure"
    key: str
    title: str
    caption: str
    alt: str
    draw: Callable[["Canvas"], None]
    width: float = HALF_WIDTH
    height: float = 2.75

    @property
    def is_half(self) -> bool:
        return self.width <= HALF_WIDTH


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar[str] = "paragraph"
    text: str
    lead: str = ""
    """A run-in heading."""
    tone: Tone | None = None
    style: Literal["plain", "equation", "reference", "item"] = "plain"

    def __bool__(self) -> bool:
        return bool(self.text)


@dataclass(frozen=True)
class Heading:
    kind: ClassVar[str] = "heading"
    text: str


Block = ReportTable | Figure | Paragraph | Heading


@dataclass
class Section:
    key: str
    title: str
    blocks: list[Block] = field(default_factory=list)
    filed: list[ReportTable] = field(default_factory=list)
    """Tables too long to read, which `report.tables` gives and no page shows."""

    @classmethod
    def of(
        cls, key: str, title: str, blocks: Iterable[Block | None], filed: Iterable[ReportTable] = ()
    ) -> "Section":
        """A section of those blocks that have something to show."""
        return cls(key, title, [block for block in blocks if block], [table for table in filed if table])

    @property
    def exhibits(self) -> list[ReportTable | Figure]:
        return [block for block in self.blocks if isinstance(block, ReportTable | Figure)]


def numbering(sections: Sequence[Section]) -> dict[str, str]:
    """The name of each section, table and figure ("Table 3"), by its anchor ("table-coefficients")."""
    names = {f"section-{section.key}": f"Section {i}" for i, section in enumerate(sections, 1)}
    for kind in ("table", "figure"):
        blocks = [block for section in sections for block in section.exhibits if block.kind == kind]
        names |= {f"{kind}-{block.key}": f"{kind.title()} {i}" for i, block in enumerate(blocks, 1)}
    return names
