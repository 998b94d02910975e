"""What a model must remember to turn any rows into the same matrix."""

from collections.abc import Mapping

from msgspec import Struct

from ccreport.data import Table
from ccreport.data.missing import Declared
from ccreport.errors import InputError
from ccreport.formula.definition import Formula, reread


class Encoding(Struct, frozen=True, forbid_unknown_fields=True):
    """A formula with everything it learned from the data. Part of the model file, so it must not change.

    Attributes
    ----------
    names
        The matrix's columns, in R's order.
    ranges
        The range of each numeric column, rounded outwards.
    levels
        The levels of each categorical column or expression, the reference first.
    logicals
        The columns that held TRUE and FALSE.
    parameters
        Knots, breaks, centres and polynomial coefficients, by expression.
    spellings
        R's name for each of `names` that a published model spells in another way.
    """

    formula: str
    names: tuple[str, ...]
    ranges: dict[str, tuple[float, float]] = {}
    levels: dict[str, tuple[str, ...]] = {}
    logicals: tuple[str, ...] = ()
    parameters: dict[str, dict[str, tuple[float, ...]]] = {}
    spellings: dict[str, str] = {}

    @property
    def parsed(self) -> Formula:
        return reread(self.formula)

    def with_columns(self, table: Table, codes: Mapping[str, Declared]) -> Table:
        """New data, with any columns that another program builds of them. `codes` are the model's."""
        return table


def damaged(what: str) -> InputError:
    return InputError(f"The model is damaged: {what}. Restore its file from a copy, or fit it again.")
