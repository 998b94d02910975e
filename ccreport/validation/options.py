"""What a validation is asked to compute."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from ccreport.arrays import as_float
from ccreport.errors import InputError, did_you_mean, listed, quoted, require_flags, require_name
from ccreport.request import ANALYSIS, AnalysisOptions, Names, Numbers
from ccreport.stats import catalogue
from ccreport.stats.fit.directions import Grid
from ccreport.stats.fit.p_values import Settings, require_whole

MOST_VALUES = 50
MOST_BOOTSTRAP_DRAWS = 100_000
_OF_RISKS = ("risk_multiples", "contrasts", "risk_curves", "prevalences", "cbrm_table")
_BROUGHT_BY = {
    "thresholds": "`thresholds`",
    "risk_multiples": "`risk_multiples`",
    "bootstrap": "`bootstrap`, on the model's own data",
    "centres": "`centres`",
    "compare": "`compare`, and for those at a threshold `thresholds`",
    "adjust": "`adjust`",
}


@dataclass(frozen=True, kw_only=True)
class Options(AnalysisOptions):
    """The options, checked. A single value will do wherever several may be given."""

    of_score: bool = False
    """What is validated only ranks people, and thresholds are on its own scale."""
    tests: Settings = field(init=False)

    def __post_init__(self) -> None:
        def settle(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        for name, option in ANALYSIS.items():
            given = getattr(self, name)
            if option.type is bool:
                require_flags(**{name: given})
            elif given is None and option.type in (int, Names, Numbers) and not option.parts:
                settle(name, getattr(AnalysisOptions, name))
            elif option.type == Names:
                settle(name, names_in(given, name))
            elif name == "thresholds" and self.of_score:
                settle(name, numbers_in(given, name, math.inf, above=-math.inf))
            elif option.type == Numbers:
                settle(name, numbers_in(given, name.replace("_", " "), option.below))
        if isinstance(self.grid, Mapping):
            if not self.grid.keys() <= ANALYSIS["grid"].parts.keys():
                raise InputError(f"A grid is a list of {listed(ANALYSIS['grid'].parts)}.")
            settle("grid", Grid(**self.grid))
        settle("tests", Settings(Grid.of(self.grid), self.p_values, self.draws, self.seed))
        require_name(self.centres, "centres")
        if self.bootstrap != 0:
            require_whole("The number of bootstrap draws", self.bootstrap, 10, MOST_BOOTSTRAP_DRAWS)
        _require_known([self.primary_test], catalogue.TESTS, "test")
        settle("contrasts", self.contrasts or ())
        for pair in self.contrasts:
            if not (
                isinstance(pair, Sequence) and len(pair) == 2 and all(isinstance(p, Mapping) for p in pair)
            ):
                raise InputError(
                    "Each contrast is a pair of profiles, as in [({'smoker': 1}, {'smoker': 0})]."
                )
        if self.statistics is not None:
            _require_known(self.statistics, catalogue.CATALOGUE, "statistic")
            self._refuse_idle_test_options(self.statistics)
        self._refuse_other_scale()

    def suits(self, key: str) -> bool:
        return catalogue.CATALOGUE[key].of in ("both", "scores" if self.of_score else "risks")

    def _refuse_other_scale(self) -> None:
        unsuited = [key for key in (*(self.statistics or ()), self.primary_test) if not self.suits(key)]
        if not self.of_score:
            if unsuited := unsuited + ["adjust"] * (self.adjust is not None):
                raise InputError(f"Only a score has {quoted(unsuited)}. Use --score, or risk_scale='score'.")
            return
        unsuited += [name for name in _OF_RISKS if getattr(self, name)]
        if unsuited := unsuited + ["a grid of risks"] * self.tests.grid.has_risks:
            raise InputError(
                f"A score is not a risk, so it cannot have {quoted(unsuited)}. Leave that out, or fit a model"
                " to the score and validate the model."
            )

    @property
    def groupings(self) -> list[str]:
        """Every column whose levels get rows of their own."""
        return [*dict.fromkeys([*self.by, *([] if self.centres is None else [self.centres])])]

    def _refuse_idle_test_options(self, statistics: Sequence[str]) -> None:
        if self.grid != 5 and "tail_max" not in statistics:
            raise InputError("The grid is for 'tail_max', which is not among the statistics asked for.")
        if self.primary_test != "tail_max" and self.primary_test not in statistics:
            raise InputError(f"The primary test {self.primary_test!r} is not among the statistics asked for.")
        simulated = set(statistics) & (catalogue.TESTS.keys() - {"hosmer_lemeshow"})
        if (self.p_values != "simulated" or self.draws is not None) and not (simulated or self.cbrm_table):
            raise InputError(
                "`p_values` and `draws` are for the score tests, and none is among the statistics asked for."
            )

    def keys(self, *, apparent: bool, comparing: bool) -> list[str]:
        """What to compute, in the catalogue's order. An option brings its own, unless some are named."""
        met = {
            "thresholds": self.thresholds,
            "risk_multiples": self.risk_multiples,
            "bootstrap": self.bootstrap,
            "compare": comparing,
            "own_data": apparent,
            "centres": self.centres is not None,
            "adjust": self.adjust,
        }
        wanted = set(catalogue.CATALOGUE if self.statistics is None else [*self.statistics, "n", "cases"])
        for option, words in _BROUGHT_BY.items():
            brought = {key: each for key, each in catalogue.CATALOGUE.items() if option in each.needs[:1]}
            possible = {key for key, each in brought.items() if all(met[need] for need in each.needs)}
            impossible = wanted & (brought.keys() - possible)
            if impossible and self.statistics is not None:
                raise InputError(f"{quoted(sorted(impossible))} cannot be computed without {words}.")
            wanted -= impossible
            if not wanted & possible:
                wanted |= possible
        return [key for key in catalogue.CATALOGUE if key in wanted and self.suits(key)]

    def thresholds_of(self, key: str) -> Sequence[float | None]:
        """The `threshold` of each row that a statistic gets."""
        needs = catalogue.CATALOGUE[key].needs
        if "risk_multiples" in needs:
            return self.risk_multiples
        return self.thresholds if "thresholds" in needs else [None]


def names_in(given: object, what: str) -> tuple[str, ...]:
    if given is None:
        return ()
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"`{what}` takes a name, or a list of names.")
    return tuple(dict.fromkeys(map(str, names)))


def numbers_in(given: Any, what: str, limit: float, above: float = 0) -> tuple[float, ...]:
    values = [] if given is None else np.atleast_1d(given).tolist()
    for value in values:
        if not isinstance(value, Real) or not above < as_float(value) < limit:
            must = "lie between 0 and 1" if limit == 1 else "be finite" + " and above 0" * (above == 0)
            advice = (
                " If they are percentages, divide them by 100."
                if isinstance(value, Real) and 1 <= as_float(value) <= 100
                else ""
            )
            raise InputError(f"The {what} must {must}, but one is {value!r}.{advice}")
    if len(values) > MOST_VALUES:
        raise InputError(f"There are {len(values):,} {what}, and the limit is {MOST_VALUES}.")
    return tuple(sorted(set(map(float, values))))


def _require_known(names: Iterable[str], known: Mapping[str, object], what: str) -> None:
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise InputError(
                f"There is no {what} {name!r}."
                + (did_you_mean(str(name), known) or f" Choose among {quoted(known, 20)}.")
            )
