"""What the figures draw."""

from collections.abc import Callable, Iterable
from typing import Literal, TypeVar

import numpy as np

from ccreport.arrays import Floats
from ccreport.errors import NotComputable
from ccreport.formatting import percent
from ccreport.result import Curve, Curves, Histogram, Region, RiskGroup
from ccreport.stats.discrimination import roc_curve
from ccreport.stats.fit_tests import TailRegion
from ccreport.stats.group_rates import Group
from ccreport.stats.groups import histogram
from ccreport.stats.sample import Sample
from ccreport.stats.thresholds import Thresholds
from ccreport.validation.analysis import Analysis, sample_of
from ccreport.validation.measures import Measures

Drawn = TypeVar("Drawn")
DECISION_POINTS = 50


def curve(
    x: Floats, y: Floats, lower: Floats | None = None, upper: Floats | None = None, label: str = ""
) -> Curve:
    def values(series: Floats | None) -> list[float | None]:
        return [] if series is None else [value if np.isfinite(value) else None for value in series.tolist()]

    return Curve(label=label, x=x.tolist(), y=values(y), lower=values(lower), upper=values(upper))


def curves_of(analysis: Analysis, measures: Measures) -> Curves:
    """Every curve that exists for these data; only the tests' regions if statistics were named."""
    tests: tuple[Literal["tail_max", "tail_hinge"], ...] = ("tail_max", "tail_hinge")
    regions = [
        _region(key, region, measures.hypothesis.sample, region is test.region)
        for key in tests
        if (test := measures.tests.get(key))
        for region in test.regions
    ]
    if analysis.options.statistics is not None:
        return Curves(regions=regions)
    models = [("Model", analysis.sample)]
    models += [(other.name, sample_of(other.model.stored, other.scored)) for other in analysis.comparators]
    return Curves(
        calibration=_unless_absent(lambda: curve(*measures.smooth.band())),
        groups=_unless_absent(lambda: _tenths(measures.groups.tenths())) or [],
        tails=_unless_absent(lambda: _tails(measures.tails)) or [],
        regions=regions,
        histogram=_unless_absent(lambda: _histogram(analysis.sample)),
        cumulative=_unless_absent(lambda: curve(*measures.groups.cumulative())),
        roc=[curve(*roc_curve(sample), label=name) for name, sample in models],
        decision=_unless_absent(lambda: _decision_curves(models, analysis.options.thresholds)) or [],
    )


def _unless_absent(draw: Callable[[], Drawn]) -> Drawn | None:
    try:
        return draw()
    except NotComputable:
        return None


def _histogram(sample: Sample) -> Histogram:
    sample.require_level()
    edges, cases, controls, population = (series.tolist() for series in histogram(sample))
    return Histogram(edges=edges, cases=cases, controls=controls, population=population)


def _tenths(groups: list[Group]) -> list[RiskGroup]:
    return [_risk_group(str(number), group) for number, group in enumerate(groups, start=1)]


def _tails(groups: dict[tuple[str, int], Group]) -> list[RiskGroup]:
    return [_risk_group(f"{side.capitalize()} {share}%", group) for (side, share), group in groups.items()]


def _risk_group(label: str, group: Group) -> RiskGroup:
    return RiskGroup(
        label=label,
        lowest_risk=group.above,
        highest_risk=group.up_to,
        population_share=group.population_share,
        people=group.people,
        cases=group.cases,
        expected=group.expected,
        observed=group.observed.estimate,
        observed_lower=group.observed.lower,
        observed_upper=group.observed.upper,
        ratio=group.ratio.estimate if group.ratio else None,
        ratio_lower=group.ratio.lower if group.ratio else None,
        ratio_upper=group.ratio.upper if group.ratio else None,
    )


def _decision_curves(models: list[tuple[str, Sample]], marked: Iterable[float]) -> list[Curve]:
    """Up to the risk that only the population's top 0.5% reach, or the user's highest threshold."""
    sample = models[0][1]
    sample.require_level()
    highest = float(np.clip(sample.risk[sample.highest(np.array([0.005]))[0]], 1e-6, 0.95))
    marked = list(marked)
    top = max([highest, *marked])
    thresholds = np.unique(np.append(np.linspace(0, top, DECISION_POINTS + 1)[1:], marked))
    tables = [(name, Thresholds(each, thresholds)) for name, each in models if each.absolute]
    curves = [curve(thresholds, *table.decision_curve(), label=name) for name, table in tables]
    return [*curves, curve(thresholds, *tables[0][1].decision_curve(treat_all=True), label="Treat all")]


def _region(
    test: Literal["tail_max", "tail_hinge"], region: TailRegion, sample: Sample, largest: bool
) -> Region:
    stop, start, size = region.lower_stop, region.upper_start, len(sample)
    at_most = at_least = None
    parts = []
    if sample.absolute:
        if stop:
            at_most = float(sample.risk[stop - 1])
            parts.append(f"at most {percent(at_most)}")
        if start < size:
            at_least = float(sample.risk[start])
            parts.append(f"at least {percent(at_least)}")
        description = "risk of " + " or ".join(parts)
    else:
        if stop:
            parts.append(f"lowest {percent(stop / size)}")
        if start < size:
            parts.append(f"highest {percent(1 - start / size)}")
        description = f"the {' and '.join(parts)} of the sample"
    share = None
    if sample.sampling.knows_population:
        share = max(1 - float(sample.share_before[max(start, stop)] - sample.share_before[stop]), 0.0)
        description += f" ({percent(share)} of the population)"
    if stop and region.lower_sign < 0:
        description += ", with the tails in opposite directions"
    return Region(
        test=test,
        lower_share=region.lower_share,
        upper_share=region.upper_share,
        z=region.z,
        risk_at_most=at_most,
        risk_at_least=at_least,
        population_share=share,
        description=description,
        largest=largest,
    )
