"""A model's form: which columns it reads, and how they become a predictor."""

from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from msgspec import Struct
from msgspec.structs import replace

from ccreport.arrays import Bools, Floats, Ints
from ccreport.data import Table, numbers, read
from ccreport.data.doubts import Doubt, refuse_doubts
from ccreport.data.missing import Declared
from ccreport.data.rows import gaps, levels_of, refuse_rows
from ccreport.errors import InputError, quoted
from ccreport.formatting import INTERCEPT
from ccreport.formula import Encoding, build
from ccreport.genetics.genotypes import code_genotypes
from ccreport.genetics.missing_calls import averaging
from ccreport.genetics.polygenic import Polygenic
from ccreport.genetics.record import COLUMN as SCORE
from ccreport.genetics.terms import Genotype, counted_alleles, given_copies
from ccreport.logistic import logit
from ccreport.models.families import Additive, Family, Predictor, Probit
from ccreport.models.variables import doubts_in, refuse_other_coding, respelled
from ccreport.notes import Code, Note


class Cohorts(Struct, frozen=True, forbid_unknown_fields=True):
    """Several studies, each with an intercept of its own."""

    column: str
    levels: tuple[str, ...]
    heterogeneous: bool = False
    """Each has its own effects too."""
    left_out: tuple[str, ...] = ()
    """Those that had only cases or only controls, and so no intercept."""

    def without_risk(self, frame: pd.DataFrame) -> dict[Note, Bools]:
        """By reason, the rows of the cohorts that were left out."""
        codes, labels = levels_of(frame[self.column])
        return {
            Code.ONE_CLASS_COHORT.of(self.column, label): codes == code
            for code, label in enumerate(labels)
            if label in self.left_out
        }


class Ages(Struct, frozen=True, forbid_unknown_fields=True):
    """The columns that place a person in tables of rates by age."""

    column: str
    typical: float
    """The age at which the equation is evaluated, where its terms in age are the same for everyone."""
    rates_by: str | None
    levels: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,) if self.rates_by is None else (self.column, self.rates_by)


@dataclass(frozen=True)
class Inputs:
    """The columns that a model reads, for every row of a table, with genotypes as allele counts."""

    frame: pd.DataFrame
    notes: list[str]
    doubts: list[Doubt]
    """Codes that one row holds, and that matter if it counts several people."""


class Equation(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    encoding: Encoding | None = None
    risk_column: str | None = None
    """In place of a formula: a column of risks, whose log-odds are an offset to the intercept."""
    score_column: str | None = None
    """The formula's first term is a score that only ranks people, and the rest are its `adjust` terms."""
    family: Family = "multiplicative"
    genotypes: dict[str, Genotype] = {}
    polygenic: Polygenic | None = None
    """The variable `score` is computed from genotypes."""
    cohorts: Cohorts | None = None
    ages: Ages | None = None
    codes: dict[str, Declared] = {}
    """By column, what the user said was and was not missing in the fitting data. New data are read alike."""
    any_case: tuple[str, ...] = ()
    """Unused. Files of format 1 hold it."""

    @property
    def name(self) -> str:
        if self.score_column is not None:
            return self.score_column
        return self.risk_column or "" if self.encoding is None else self.encoding.formula

    @property
    def own_variables(self) -> tuple[str, ...]:
        return (self.name,) if self.encoding is None else self.encoding.parsed.variables

    @property
    def variables(self) -> tuple[str, ...]:
        return self._with_others(self.own_variables)

    def _with_others(self, own: Sequence[str]) -> tuple[str, ...]:
        """The formula's columns, and then those that only the baseline reads."""
        others = [*([self.cohorts.column] if self.cohorts else []), *(self.ages.columns if self.ages else [])]
        return (*own, *(name for name in others if name not in own))

    @property
    def required(self) -> list[str]:
        """The variables without which a person has no risk."""
        optional = self.frequencies
        return [name for name in self.variables if name not in optional]

    @property
    def frequencies(self) -> dict[str, float]:
        return {
            name: genotype.frequency
            for name, genotype in self.genotypes.items()
            if genotype.frequency is not None
        }

    @property
    def terms(self) -> list[str]:
        names = [INTERCEPT] if self.encoding is None else list(self.encoding.names)
        if self.cohorts is None:
            return names
        cohorts = [f"{self.cohorts.column}{level}" for level in self.cohorts.levels]
        effects = [f"{cohort}:{name}" for cohort in cohorts for name in names[1:]]
        return [INTERCEPT, *cohorts[1:], *(effects if self.cohorts.heterogeneous else names[1:])]

    @property
    def intercepts(self) -> int:
        """How many of the first terms are intercepts."""
        return int(self.terms[0] == INTERCEPT) if self.cohorts is None else len(self.cohorts.levels)

    @property
    def effects(self) -> list[str]:
        """The terms of the formula, without its intercept."""
        return [] if self.encoding is None else list(self.encoding.names[min(self.intercepts, 1) :])

    @property
    def effect_sets(self) -> int:
        return len(self.cohorts.levels) if self.cohorts and self.cohorts.heterogeneous else 1

    def term_of(self, column: str) -> str:
        return column if self.encoding is None else self.encoding.parsed.term_of(column)

    def described(self, frame: pd.DataFrame) -> Sequence[str]:
        """The variables as the user knows them."""
        own = (self.name,) if self.encoding is None else self.encoding.parsed.sources(frame)
        return self._with_others(own)

    @property
    def coding_notes(self) -> list[str]:
        """What a reader of the coefficients must know of how their columns are coded."""
        named = [f"The score is {self.polygenic.name}."] if self.polygenic else []
        return [*counted_alleles(self.genotypes), *named]

    def inconsistency(self, terms: list[str], *, is_fitted: bool) -> str | None:
        """What is wrong with an equation that a file holds beside these terms."""
        if (self.encoding is None) == (self.risk_column is None):
            return "it needs either a formula or a column of risks."
        if self.encoding is None and (
            self.family != "multiplicative" or self.genotypes or self.cohorts or is_fitted
        ):
            return "a column of risks has no family, genotypes, cohorts or fit."
        if self.score_column is not None:
            return "a column of scores is no model."
        if self.polygenic is not None and (
            SCORE not in self.variables or not 0 <= self.polygenic.min_matched <= 1
        ):
            return "its polygenic score is not among its variables, or has an impossible limit."
        if self.cohorts is not None and not 0 < len(set(self.cohorts.levels)) == len(self.cohorts.levels):
            return "its cohorts are missing or repeated."
        if not self.terms or terms != self.terms:
            return "its terms are not those of its formula."
        if self.encoding is not None:
            formula = self.encoding.parsed
            if not formula.has_intercept and (self.cohorts or self.family != "multiplicative"):
                return "its formula needs an intercept."
            if not set(self.genotypes) <= set(formula.variables) or not set(self.frequencies) <= set(
                formula.plain_terms
            ):
                return "its genotypes are not terms of its formula."
        if not all(0 <= frequency <= 1 for frequency in self.frequencies.values()) or (
            self.frequencies and self.family == "probit"
        ):
            return "an allele frequency is impossible."
        return None

    def read(self, table: Table, only: Collection[str] | None = None) -> Inputs:
        """This model's columns from new data, coded as they were for the fit."""
        names = [name for name in self.variables if only is None or name in only]
        counted = {name: self.genotypes[name].alleles for name in names if name in self.genotypes}
        if self.encoding is not None:
            table = self.encoding.with_columns(table, self.codes)
        table, levels = self.view_of(table), self._levels
        plain = [name for name in names if name not in counted]
        frame, notes, doubts = table.select(plain, merge_case=False), [], []
        if (encoding := self.encoding) is None:
            if self.risk_column in frame:
                frame = frame.assign(**{self.name: _risks(frame, self.name)})
        else:
            columns = table.cleaned(plain, merge_case=False)
            doubts = doubts_in(columns, {*levels, *encoding.parsed.only_as_levels}, encoding.ranges)
            refuse_doubts(doubts, frame)
            refuse_other_coding(columns, encoding)
            frame = encoding.parsed.with_sources(frame, table)
        for name in plain:
            if name in levels and isinstance(frame[name].dtype, pd.CategoricalDtype):
                frame[name], merged = respelled(frame[name], levels[name])
                if merged:
                    notes.append(
                        f"Column {name!r} spells {quoted(merged)} with other capitals. Each was used as the "
                        "model's level."
                    )
        if counted:
            coded = code_genotypes(table, counted, counted)
            frame = coded.beside(frame)
            notes += coded.notes
        return Inputs(frame, notes, doubts)

    def read_profile(self, profile: Mapping[str, object]) -> pd.DataFrame:
        """One row, from values that the user typed."""
        copies = given_copies(self.genotypes, profile)
        table = read({name: [value] for name, value in profile.items()})
        direct = replace(self, polygenic=None)  # A profile gives the score itself.
        return direct.read(table, profile.keys() - copies.keys()).frame.assign(**copies)

    def without_risk(self, frame: pd.DataFrame, complete: Container[str] = ()) -> dict[Note, Bools]:
        """By reason, the rows that lack a variable or are of a cohort that was left out."""
        lacking = gaps(frame, self.required, complete, self.term_of)
        return lacking if self.cohorts is None else lacking | self.cohorts.without_risk(frame)

    def stood_in_for(self, frame: pd.DataFrame) -> dict[Note, Bools]:
        """By remark, the rows that lack a value which the model can do without."""
        lacking = list(gaps(frame, self.frequencies).values())
        return {Code.AVERAGED.of("genotypes"): np.any(lacking, axis=0)} if lacking else {}

    def view_of(self, table: Table) -> Table:
        """The table with this model's codes for missing, and with numbers where the model takes numbers."""
        if self.encoding is None:
            return table
        if self.polygenic is not None:
            table = self.polygenic.beside(table)
        others = {*self._levels, *self.encoding.logicals, *self.genotypes}
        return table.for_model(self.codes, set(self.variables) - others)

    @property
    def _levels(self) -> dict[str, tuple[str, ...]]:
        levels = {} if self.encoding is None else dict(self.encoding.levels)
        if self.cohorts is not None:
            levels[self.cohorts.column] = self.cohorts.levels + self.cohorts.left_out
        if self.ages is not None and self.ages.rates_by is not None:
            levels.setdefault(self.ages.rates_by, self.ages.levels)
        return levels

    def predictor(
        self,
        frame: pd.DataFrame,
        rows: Ints | None = None,
        *,
        extrapolate: bool = False,
        offset: bool = True,
        finite: Container[str] = (),
    ) -> Predictor:
        """For people who have every required variable.

        `rows` are their rows in the file, for messages. The `finite` columns have been checked already.
        """
        if self.encoding is None:
            return Predictor(np.ones((len(frame), 1)), logit(frame[self.name].to_numpy()))
        built = build(self.encoding, frame, rows=rows, extrapolate=extrapolate, finite=finite)
        matrix, shift = built.values, 0.0 if built.offset is None or not offset else built.offset
        if self.cohorts is not None:
            matrix = self._by_cohort(matrix, self.cohort_indicators(frame))
        if self.family == "probit":
            return Probit(matrix, liability_offset=shift)
        model = Predictor(matrix, shift)
        if self.family == "additive":
            model = Additive(matrix, shift, inside=np.arange(matrix.shape[1]) >= self.intercepts)
        return averaging(
            model, dict(enumerate(self.effects * self.effect_sets, self.intercepts)), self.frequencies
        )

    def cohort_indicators(self, frame: pd.DataFrame) -> Floats:
        assert self.cohorts is not None
        codes, labels = levels_of(frame[self.cohorts.column])
        if unseen := [label for label in labels if label not in self.cohorts.levels]:
            raise InputError(
                f"The model has no intercept for {quoted(unseen)} of {self.cohorts.column!r}: it knows "
                f"{quoted(self.cohorts.levels)}. Leave those people out, or fit a model that includes them."
            )
        positions = np.array([self.cohorts.levels.index(label) for label in labels], dtype=np.intp)
        return np.eye(len(self.cohorts.levels))[positions[codes]]

    def _by_cohort(self, matrix: Floats, indicators: Floats) -> Floats:
        effects = [matrix[:, 1:]]
        if self.effect_sets > 1:
            effects = [np.where(member[:, None] > 0, matrix[:, 1:], 0.0) for member in indicators.T]
        return np.asfortranarray(np.hstack([matrix[:, :1], indicators[:, 1:], *effects]))


def _risks(frame: pd.DataFrame, name: str) -> Floats:
    risks = numbers(frame, name)
    advice = "If these are percentages, divide them by 100."
    if (risks < 0).any():
        advice = "If these are log-odds, convert them to risks; if they are codes for missing, use --missing."
    advice += " If they only rank people, as points do, use --score (risk_scale='score')."
    refuse_rows((risks < 0) | (risks > 1), risks, name, "risks between 0 and 1", advice)
    return risks
