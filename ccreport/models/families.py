"""Model families. Each gives the log-odds and their derivative in the coefficients, and nothing else."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Literal, Protocol, Self

import numpy as np

from ccreport.arrays import Bools, Floats, Ints, row_blocks, side_by_side

if TYPE_CHECKING:  # The report reads the catalogue of statistics, and must not wait for pandas.
    import pandas as pd

Family = Literal["multiplicative", "additive", "probit"]
Rows = slice | Ints
EVERY_ROW = slice(None)


def _rows_of(values: Floats | float, rows: Rows) -> Floats | float:
    return values[rows] if isinstance(values, np.ndarray) else values


class StandIns(Protocol):
    """Estimates that a predictor uses where people lack a value, and so a further source of uncertainty."""

    nuisance_names: ClassVar[tuple[str, ...]]

    def nuisance_terms(self, outcome: Floats) -> Floats | None:
        """Columns that enter fits and tests, but never a person's risk."""

    def errors(self, control_weights: Floats) -> Floats:
        """Stand-ins x independent errors: a root of their covariance."""

    def notes(self, frame: "pd.DataFrame", outcome: Floats) -> list[str]:
        """What was assumed, and where these people contradict it."""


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
        # NumPy's matrix product is ten times slower for a single column.
        block = self.matrix[rows]
        log_odds: Floats = block[:, 0] * coefficients[0] if len(coefficients) == 1 else block @ coefficients
        if isinstance(self.offset, np.ndarray) or self.offset:
            log_odds += _rows_of(self.offset, rows)
        return log_odds

    def jacobian(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        return self.matrix[rows]

    def block_sums(self, coefficients: Floats, rows: slice, values: Floats) -> Floats:
        """values J for a block of rows, which are the last axis of `values`. A family may avoid forming J."""
        return values @ self.jacobian(coefficients, rows)

    def jacobian_sums(self, coefficients: Floats, values: Floats) -> Floats:
        """values' J, for a value or several for each row, without ever holding all of J."""
        total = np.zeros((*values.shape[1:], self.size))
        for rows in row_blocks(len(values), self.size):
            total += self.block_sums(coefficients, rows, values[rows].T)
        return total

    def take(self, rows: Rows) -> Self:
        return replace(self, matrix=np.asfortranarray(self.matrix[rows]), offset=_rows_of(self.offset, rows))

    def shifted(self, offset: Floats | float) -> Self:
        """With this added to the log-odds."""
        return replace(self, offset=self.offset + offset)

    def stand_ins(self) -> StandIns | None:
        return None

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

    def stand_in_sums(self, coefficients: Floats, rows: slice, values: Floats) -> Floats:
        """As `block_sums`, for the derivative of the log-odds in each of the `stand_ins`."""
        return np.zeros((*values.shape[:-1], 0))


@dataclass(frozen=True, kw_only=True)
class Additive(Predictor):
    """Additive risks of a rare disease: log-odds = z'a + log(1 + x'b) + offset."""

    inside: Bools
    """The columns x. The others, z, are intercepts."""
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

    def constraints(self) -> Floats:
        baselines = np.zeros((0, self.size)) if self.baselines is None else self.baselines
        rows = np.empty((len(baselines) + len(self.matrix), self.size), order="F")
        np.concatenate([baselines, self.matrix], out=rows)
        rows[:, ~self.inside] = 0
        return rows


@dataclass(frozen=True, kw_only=True)
class Probit(Predictor):
    """A threshold on a normal liability: log-odds = logit(Phi(x'b + liability offset)) + offset."""

    liability_offset: Floats | float = 0.0

    curved: ClassVar[bool] = True

    def _tail(self, coefficients: Floats, rows: Rows) -> tuple[Floats, Floats, Floats]:
        """The liability z; Phi(-|z|) exp(z^2 / 2), which keeps its digits far out; and Phi(|z|)."""
        from scipy.special import erfcx, ndtr

        liability = self.matrix[rows] @ coefficients + _rows_of(self.liability_offset, rows)
        size = np.abs(liability)
        tail, far = ndtr(-size), size > 30
        # erfcx is the very function, but twice as slow.
        scaled = tail * np.exp(np.where(far, 0.0, size) ** 2 / 2)
        scaled[far] = erfcx(size[far] / np.sqrt(2)) / 2
        return liability, scaled, 1 - tail

    def log_odds(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        liability, scaled, likelier = self._tail(coefficients, rows)
        size = np.log(likelier / scaled) + liability**2 / 2
        log_odds: Floats = np.copysign(size, liability) + _rows_of(self.offset, rows)
        return log_odds

    def _slope(self, coefficients: Floats, rows: Rows) -> Floats:
        _, scaled, likelier = self._tail(coefficients, rows)
        slope: Floats = 1 / (np.sqrt(2 * np.pi) * scaled * likelier)
        return slope

    def jacobian(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        return self.matrix[rows] * self._slope(coefficients, rows)[:, None]

    def block_sums(self, coefficients: Floats, rows: slice, values: Floats) -> Floats:
        return values * self._slope(coefficients, rows) @ self.matrix[rows]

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
        own, further = coefficients[: self.base.size], coefficients[self.base.size :]
        return self.base.log_odds(own, rows) + super().log_odds(further, rows)

    def jacobian(self, coefficients: Floats, rows: Rows = EVERY_ROW) -> Floats:
        return side_by_side(self.base.jacobian(coefficients[: self.base.size], rows), self.matrix[rows])

    def block_sums(self, coefficients: Floats, rows: slice, values: Floats) -> Floats:
        own = self.base.block_sums(coefficients[: self.base.size], rows, values)
        return np.concatenate([own, values @ self.matrix[rows]], axis=-1)

    def take(self, rows: Rows) -> Self:
        return replace(super().take(rows), base=self.base.take(rows))

    def constraints(self) -> Floats | None:
        rows = self.base.constraints()
        return None if rows is None else np.pad(rows, ((0, 0), (0, self.matrix.shape[1])))

    def flat_start(self, log_odds: float) -> Floats:
        start = self.base.flat_start(log_odds - float(np.mean(self.offset)))
        return np.pad(start, (0, self.matrix.shape[1]))

    def stand_in_sums(self, coefficients: Floats, rows: slice, values: Floats) -> Floats:
        return self.base.stand_in_sums(coefficients[: self.base.size], rows, values)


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
