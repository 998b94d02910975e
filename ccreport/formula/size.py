"""The size of formula that is accepted. Each limit is far above real use."""

from typing import NamedTuple

from ccreport.errors import InputError


class Limit(NamedTuple):
    most: int
    unit: str
    advice: str

    def check(self, count: float, subject: str = "The formula") -> None:
        if count > self.most:
            raise InputError(f"{subject} has more than {self.most:,} {self.unit}. {self.advice}")


LENGTH = Limit(250_000, "characters", "Use fewer terms or shorter column names.")
NESTING = Limit(50, "levels of nesting", "Compute the inner parts as columns of the table.")
TERMS = Limit(10_000, "terms", "Use fewer terms or interactions.")
EXPANSION = Limit(1_000_000, "products of terms to expand", "Use fewer interactions.")
INTERACTION = Limit(20, "variables in one interaction", "Use interactions of lower order.")
COLUMNS = Limit(10_000, "coefficients", "Use fewer terms, levels or interactions.")
LEVELS = Limit(1_000, "levels", "Leave it out if it is an identifier, or else group its values.")
CONSTANTS = Limit(1_000, "values in one list", "Compute it as a column of the table.")
KNOTS = Limit(100, "knots", "Use fewer.")
DEGREE = Limit(20, "as its degree", "Use a spline such as ns(x, df = 4) instead.")
