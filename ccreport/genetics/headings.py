"""A variant's column answers to the variant's name, and to that name with either allele: rs12, rs12_G."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from ccreport.arrays import Floats
from ccreport.genetics.alleles import (
    Alleles,
    alleles_in_name,
    is_flipped,
    is_strand_ambiguous,
    refuse_unknown_strand,
    split_plink_name,
)

Recode = Callable[[Floats], tuple[Floats, list[str]]]
"""Turns a column's numbers into those that were asked for, and says so."""


class Headings:
    def __init__(
        self,
        positions: Mapping[str, Sequence[int]],
        declared: Callable[[int], Alleles | None] | None = None,
        *,
        bare: bool = False,
    ) -> None:
        """`declared` gives a position's alleles, where the format has them. `bare` names add no allele."""
        self._positions, self._declared, self._bare = positions, declared, bare

    def beside(self, other: "Headings", positions: Mapping[str, Sequence[int]]) -> "Headings":
        """Those of two files that are joined, whose columns are then at `positions`."""
        own = other if other._declared and not self._declared else self
        names = {at: name for name, places in positions.items() for at in places if name in own._positions}

        def declared(at: int) -> Alleles | None:
            return own.declared(names[at]) if at in names else None

        return Headings(positions, declared if own._declared else None, bare=own._bare)

    def declared(self, column: str) -> Alleles | None:
        return self._declared(self._positions[column][0]) if self._declared else None

    def variant(self, column: str) -> str | None:
        if self._bare:
            return column if self.declared(column) else None
        parts = split_plink_name(column)
        return parts[0] if parts and (self.declared(column) or alleles_in_name(column)) else None

    @cached_property
    def _columns(self) -> dict[str, list[str]]:
        by_variant: dict[str, list[str]] = {}
        for column in self._positions:
            if variant := self.variant(column):
                by_variant.setdefault(variant, []).append(column)
        return by_variant

    def asked(self, name: str) -> tuple[str, Alleles] | None:
        """The variant and allele in a name such as rs12_G, unless the whole is a column or a variant."""
        return None if name in self._positions or name in self._columns else split_plink_name(name)

    def locate(self, name: str) -> str | None:
        """The column of this name or, failing that, the one column of the same variant."""
        if name in self._positions:
            return name
        asked = self.asked(name)
        candidates = self._columns.get(asked[0] if asked else name, [])
        return candidates[0] if len(candidates) == 1 else None

    def alias(self, name: str) -> tuple[str, Recode | None] | None:
        """The column, and any recoding, that give the count of the allele that a name asks for."""
        column, asked = self.locate(name), self.asked(name)
        if column is None or asked is None:
            return None
        found = self.declared(column) or alleles_in_name(column) or Alleles()
        if not is_flipped(*asked, found):
            return column, None
        if is_strand_ambiguous(found) or is_strand_ambiguous(asked[1]):
            refuse_unknown_strand([asked[0]])
        note = f"The data count the other allele of {name!r}, and were recoded."
        return column, lambda counts: (2 - counts, [note])

    def alleles(self, name: str) -> Alleles | None:
        """Those that the format declares, as they are counted under this name."""
        column = self.locate(name) if self._declared else None
        found = self.declared(column) if column else None
        if found and (asked := self.asked(name)) and found.other == asked[1].counted:
            return Alleles(found.other, found.counted)
        return found
