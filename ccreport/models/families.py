"""Model families. Each gives the log-odds and their derivative in the coefficients, and nothing else."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np

from ccreport.arrays import Bools, Floats, Ints, row_blocks, side_by_side

Family = Literal["multiplicative", "additive", "probit"]
Rows = slice | Ints
EVERY_ROW = slice(None)


def _rows_of(values: Floats | float, rows: Rows) -> Floats | float:
    return values[rows] if isinstance(values, np.ndarray) else values


@dataclass(frozen=True)
class Predictor:
    """The multiplicative family: log-odds = x'b + offset."""

    matrix: Floats
    offset: Floats | float = 0.0

    curved: ClassVar[bool] = False
    """The derivative depends on the coefficients."""

    @property
    def size(self) -> int:
        return int(self.matrix.shape[1])

    def log_odds(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        """NaN where the family gives no risk."""
        log_odds: Floats = self.matrix[rows] @ coefficients
        log_odds += _rows_of(self.offset, rows)
        return log_odds

    def jacobian(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        return self.matrix[rows]

    def jacobian_sums(self, coefficients: Floats, values: Floats) -> Floats:
        """values' J, for a value or several for each row, without ever holding all of J."""
        total = np.zeros((*values.shape[1:], self.size))
        for rows in row_blocks(len(values), self.size):
            total += values[rows].T @ self.jacobian(coefficients, rows)
        return total

    def take(self, rows: Rows) -> Self:
        return replace(self, matrix=np.asfortranarray(self.matrix[rows]), offset=_rows_of(self.offset, rows))

    def shifted(self, offset: Floats | float) -> Self:
        """With this added to the log-odds."""
        return replace(self, offset=self.offset + offset)

    def constraints(self) -> Floats | None:
        """Rows c for which 1 + c'b must stay positive."""
        return None

    def flat_start(self, log_odds: float) -> Floats:
        """Coefficients that give everyone about these log-odds, if the first column is an intercept."""
        start = np.zeros(self.size)
        if self.size and (self.matrix[:, 0] == 1).all():
            start[0] = self._intercept_for(log_odds - float(np.mean(self.offset)))
        return start

    def _intercept_for(self, log_odds: float) -> float:
        return log_odds

    def frequency_derivative(self, coefficients: Floats, rows: Rows) -> Floats | None:
        """Rows x genotype columns: the derivative of the log-odds in each allele frequency."""
        return None


@dataclass(frozen=True)
class MissingCalls:
    """Which genotypes are missing, and the allele frequencies that stand in for them."""

    columns: Ints
    """Their columns in the model matrix."""
    missing: Bools
    """Rows x those columns: whether the call is missing."""
    frequencies: Floats

    def take(self, rows: Rows) -> "MissingCalls":
        return replace(self, missing=np.asfortranarray(self.missing[rows]))


@dataclass(frozen=True, kw_only=True)
class Genotyped(Predictor):
    """Multiplicative, where a missing genotype (0 in the matrix) adds 2 log(1 - f + f e^b).

    That is the log of its mean odds ratio among controls in Hardy-Weinberg equilibrium.
    """

    calls: MissingCalls

    curved: ClassVar[bool] = True

    def _odds_ratios(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Per allele: the counted allele's odds ratio, and the mean one."""
        ratio, frequency = np.exp(coefficients[self.calls.columns]), self.calls.frequencies
        return ratio, 1 - frequency + frequency * ratio

    def log_odds(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        _, mean = self._odds_ratios(coefficients)
        log_odds, missing = super().log_odds(coefficients, rows), self.calls.missing[rows]
        for block in row_blocks(*missing.shape):
            log_odds[block] += missing[block].astype(np.float64) @ (2 * np.log(mean))
        return log_odds

    def jacobian(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        ratio, mean = self._odds_ratios(coefficients)
        jacobian = self.matrix[rows].copy(order="F")
        jacobian[:, self.calls.columns] += self.calls.missing[rows] * (
            2 * self.calls.frequencies * ratio / mean
        )
        return jacobian

    def take(self, rows: Rows) -> Self:
        return replace(super().take(rows), calls=self.calls.take(rows))

    def frequency_derivative(self, coefficients: Floats, rows: Rows) -> Floats:
        ratio, mean = self._odds_ratios(coefficients)
        derivative: Floats = self.calls.missing[rows] * (2 * (ratio - 1) / mean)
        return derivative


@dataclass(frozen=True, kw_only=True)
class Additive(Predictor):
    """Additive risks of a rare disease: log-odds = z'a + log(1 + x'b) + offset.

    A missing genotype is 2f in the matrix.
    """

    inside: Bools
    """The columns x. The others, z, are intercepts."""
    calls: MissingCalls | None = None
    baselines: Floats | None = None
    """Further rows whose odds must stay positive."""

    curved: ClassVar[bool] = True

    def _relative_odds(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        return 1 + self.matrix[rows] @ (coefficients * self.inside)

    def log_odds(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        relative = self._relative_odds(coefficients, rows)
        return super().log_odds(coefficients * ~self.inside, rows) + np.log(
            np.where(relative > 0, relative, np.nan)
        )

    def jacobian(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        jacobian: Floats = self.matrix[rows] / self._relative_odds(coefficients, rows)[:, None]
        jacobian[:, ~self.inside] = self.matrix[rows][:, ~self.inside]
        return jacobian

    def take(self, rows: Rows) -> Self:
        return replace(super().take(rows), calls=self.calls and self.calls.take(rows))

    def constraints(self) -> Floats:
        rows = self.matrix if self.baselines is None else np.vstack([self.baselines, self.matrix])
        return rows * self.inside

    def frequency_derivative(self, coefficients: Floats, rows: Rows) -> Floats | None:
        if self.calls is None:
            return None
        relative = self._relative_odds(coefficients, rows)[:, None]
        return self.calls.missing[rows] * (2 * coefficients[self.calls.columns]) / relative


@dataclass(frozen=True, kw_only=True)
class Probit(Predictor):
    """A threshold on a normal liability: log-odds = logit(Phi(x'b + liability offset)) + offset."""

    liability_offset: Floats | float = 0.0

    curved: ClassVar[bool] = True

    def _liability(self, coefficients: Floats, rows: Rows) -> tuple[Floats, Floats, Floats]:
        """The liability, and the log-probabilities of being a case and a control."""
        from scipy.special import log_ndtr

        liability = self.matrix[rows] @ coefficients + _rows_of(self.liability_offset, rows)
        return liability, log_ndtr(liability), log_ndtr(-liability)

    def log_odds(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        _, case, control = self._liability(coefficients, rows)
        return case - control + _rows_of(self.offset, rows)

    def jacobian(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        liability, case, control = self._liability(coefficients, rows)
        # Far out, the difference is rounding error in two huge numbers.
        slope: Floats = np.exp(np.minimum(-(liability**2) / 2 - case - control, 30.0)) / np.sqrt(2 * np.pi)
        return self.matrix[rows] * slope[:, None]

    def take(self, rows: Rows) -> Self:
        return replace(super().take(rows), liability_offset=_rows_of(self.liability_offset, rows))

    def _intercept_for(self, log_odds: float) -> float:
        from scipy.special import expit, ndtri

        return float(ndtri(expit(log_odds)) - np.mean(self.liability_offset))


@dataclass(frozen=True, kw_only=True)
class Extended(Predictor):
    """Another predictor, plus the columns of `matrix` as further terms, whose coefficients come last."""

    base: Predictor

    curved: ClassVar[bool] = True

    @property
    def size(self) -> int:
        return self.base.size + int(self.matrix.shape[1])

    def log_odds(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        own, further = np.split(coefficients, [self.base.size])
        return self.base.log_odds(own, rows) + super().log_odds(further, rows)

    def jacobian(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        return side_by_side(self.base.jacobian(coefficients[: self.base.size], rows), self.matrix[rows])

    def take(self, rows: Rows) -> Self:
        return replace(super().take(rows), base=self.base.take(rows))

    def constraints(self) -> Floats | None:
        rows = self.base.constraints()
        return None if rows is None else np.pad(rows, ((0, 0), (0, self.matrix.shape[1])))

    def flat_start(self, log_odds: float) -> Floats:
        start = self.base.flat_start(log_odds - float(np.mean(self.offset)))
        return np.pad(start, (0, self.matrix.shape[1]))

    def frequency_derivative(self, coefficients: Floats, rows: Rows) -> Floats | None:
        return self.base.frequency_derivative(coefficients[: self.base.size], rows)


@dataclass(frozen=True, kw_only=True)
class Recalibrated(Predictor):
    """a + b x (another predictor's log-odds), with a and b as the last two coefficients."""

    base: Predictor

    curved: ClassVar[bool] = True

    @property
    def size(self) -> int:
        return self.base.size + 2

    def log_odds(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        log_odds: Floats = coefficients[-2] + coefficients[-1] * self.base.log_odds(coefficients[:-2], rows)
        return log_odds

    def jacobian(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        inner = self.base.log_odds(coefficients[:-2], rows)
        # A risk of exactly 0 or 1 stays so, whatever the slope.
        inner = np.where(np.isinf(inner), 0.0, inner)
        slopes = coefficients[-1] * self.base.jacobian(coefficients[:-2], rows)
        return np.column_stack([slopes, np.ones(len(inner)), inner])
