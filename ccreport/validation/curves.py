"""What the figures draw. All curves of one model are cut at the same places."""

from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

import numpy as np

from ccreport.arrays import Floats
from ccreport.disclosure import FEWEST_SHOWN, all_rounded, rounded
from ccreport.errors import NotComputable
from ccreport.formatting import percent
from ccreport.result import DECISION_REACH, Curve, Curves, Histogram, Region, RiskGroup
from ccreport.stats.catalogue import TAILS
from ccreport.stats.cuts import Cuts
from ccreport.stats.discrimination import roc_curve
from ccreport.stats.fit.p_values import FitTest, TailRegion
from ccreport.stats.groups import GroupRate, even_edges, histogram
from ccreport.stats.sample import Sample
from ccreport.stats.thresholds import Thresholds, first_flagged
from ccreport.study import Study
from ccreport.validation.analysis import Analysis, sample_of
from ccreport.validation.follow_up import incidence_curves
from ccreport.validation.measures import Measures
from ccreport.validation.options import Options

Drawn = TypeVar("Drawn")
DECISION_POINTS = 50


def curve(
    x: Floats, y: Floats, lower: Floats | None = None, upper: Floats | None = None, label: str = ""
) -> Curve:
    def values(series: Floats | None) -> list[float | None]:
        return [] if series is None else [value if np.isfinite(value) else None for value in series.tolist()]

    return Curve(label=label, x=x.tolist(), y=values(y), lower=values(lower), upper=values(upper))


def pooled_distribution(rising: Floats, label: str) -> Curve:
    """The share of people at each value. Rare values are pooled, at their median.

    >>> pooled = pooled_distribution(np.repeat([0.0, 1, 2, 3], [1, 6, 11, 2]), "")
    >>> pooled.x, pooled.y
    ([1.0, 2.0], [0.35, 0.65])
    """
    cuts = Cuts(len(rising))
    cuts.add_all(np.flatnonzero(np.diff(rising)) + 1)
    edges = cuts.positions
    return curve(rising[(edges[:-1] + edges[1:]) // 2], np.diff(edges) / len(rising), label=label)


def curves_of(analysis: Analysis, measures: Measures) -> Curves:
    """Every curve that exists; only the tests' regions for matched sets or named statistics."""
    sample, options = analysis.sample, analysis.options
    has_groups = options.statistics is None or TAILS.keys() & options.statistics
    groups = _unless_absent(lambda: measures.groups) if has_groups else None
    bands = _unless_absent(lambda: measures.marker.edges.tolist()) if sample.is_score else None
    cuts = _first_cuts(sample, options, groups.cuts if groups else bands or [])
    regions = _regions(measures, cuts) if measures.tests else []
    if options.statistics is not None or sample.sampling.sets is not None:
        return Curves(regions=regions)
    # Curves that need a cut at a round risk choose before those that can use any.
    grid = _unless_absent(lambda: _decision_grid(sample, options.thresholds))
    decision = [] if grid is None else _decision_curves("Model", sample, cuts, grid, options.thresholds)
    distribution = _unless_absent(lambda: _histogram(sample, cuts))
    if groups:
        cuts.add_all(groups.percentiles)
    roc = [curve(*roc_curve(sample, cuts), label="Model")]
    drawn = [(cuts, sample, analysis.study)]
    for other in analysis.comparators:
        theirs = sample_of(other.model.stored, other.scored)
        their_cuts = _comparators_cuts(theirs, other.scored.study, options, drawn)
        if grid is not None and theirs.absolute:
            decision.insert(-1, _decision_curves(other.name, theirs, their_cuts, grid, options.thresholds)[0])
        roc.append(curve(*roc_curve(theirs, their_cuts), label=other.name))
        drawn.append((their_cuts, theirs, other.scored.study))
    tenths, tails = (groups.tenths(), groups.tails) if groups else ([], {})
    return Curves(
        calibration=_unless_absent(lambda: curve(*measures.smooth.band())),
        groups=[_risk_group(str(number), rate) for number, rate in enumerate(tenths, start=1)],
        tails=[_risk_group(f"{side.capitalize()} {share}%", rate) for (side, share), rate in tails.items()],
        regions=regions,
        histogram=distribution,
        cumulative=curve(*groups.cumulative(cuts.positions)) if groups else None,
        roc=roc,
        decision=decision,
        incidence=incidence_curves(sample, groups) if groups else [],
    )


def _first_cuts(sample: Sample, options: Options, taken: Sequence[int] = ()) -> Cuts:
    cuts = Cuts(len(sample), taken)
    if sample.absolute or sample.is_score:
        multiples = [multiple * float(sample.weights @ sample.risk) for multiple in options.risk_multiples]
        cuts.keep_clear_of(first_flagged(sample, [*options.thresholds, *multiples]))
    return cuts


def _comparators_cuts(
    sample: Sample, study: Study, options: Options, drawn: Sequence[tuple[Cuts, Sample, Study]]
) -> Cuts:
    """Two models can rank people so alike that their curves could be subtracted."""
    cuts, people = _first_cuts(sample, options), np.flatnonzero(study.keep)[sample.order]
    for rival, ranked, among in drawn:
        ranks = np.full(len(among.keep), len(among.keep))
        ranks[np.flatnonzero(among.keep)[ranked.order]] = np.arange(len(ranked))
        cuts.keep_clear_of_rival(rival, ranks[people])
    return cuts


def _unless_absent(draw: Callable[[], Drawn]) -> Drawn | None:
    try:
        return draw()
    except NotComputable:
        return None


def _round_risks(sample: Sample, cuts: Cuts, grid: Floats) -> Floats:
    """The risks of the grid at which the sample may be cut, and others within it that fall on a cut."""
    wanted = first_flagged(sample, grid)
    cuts.add_all(wanted)
    missed = np.setdiff1d(cuts.positions[1:-1], wanted)
    between = all_rounded((sample.risk[missed - 1] + sample.risk[missed]) / 2)
    risks = np.union1d(grid, between[(between > 0) & (between < grid[-1])])
    positions = first_flagged(sample, risks)
    is_clear = np.array([not cuts.crowds_asked(position) for position in positions.tolist()])
    allowed: Floats = risks[np.isin(positions, cuts.positions) & is_clear]
    return allowed


def _histogram(sample: Sample, cuts: Cuts) -> Histogram:
    sample.require_level()
    sample.require_classes(1)
    even = even_edges(sample)
    inner = _round_risks(sample, cuts, even[1:-1])
    positions = np.concatenate([[0], first_flagged(sample, inner), [len(sample)]])
    cases, controls, population = (shares.tolist() for shares in histogram(sample, positions))
    edges = [0.0, *inner.tolist(), float(even[-1])]
    return Histogram(edges=edges, cases=cases, controls=controls, population=population)


def _risk_group(label: str, group: GroupRate) -> RiskGroup:
    return RiskGroup(
        label=label,
        lowest_risk=group.above and rounded(group.above),
        highest_risk=group.up_to and rounded(group.up_to),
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


def _decision_grid(sample: Sample, marked: Sequence[float]) -> Floats:
    """Up to the risk that only the population's top 0.5% reach, but kept near the user's thresholds."""
    sample.require_level()
    start = min(sample.highest(np.array([0.005]))[0], max(len(sample) - FEWEST_SHOWN, 0))
    highest = rounded(float(np.clip(sample.risk[start], 1e-6, 0.95)))
    if len(marked):
        highest = float(np.clip(highest, max(marked), DECISION_REACH * max(marked)))
    grid = all_rounded(np.linspace(0, highest, DECISION_POINTS + 1)[1:])
    return grid[grid < 1]


def _decision_curves(
    name: str, sample: Sample, cuts: Cuts, grid: Floats, marked: Sequence[float]
) -> list[Curve]:
    """The model's, and that of treating all."""
    thresholds = np.union1d(_round_risks(sample, cuts, grid), marked)
    table = Thresholds(sample, thresholds if len(thresholds) else [0.0])
    return [
        curve(table.thresholds, *table.decision_curve(), label=name),
        curve(table.thresholds, *table.decision_curve(treat_all=True), label="Treat all"),
    ]


def _regions_apart(test: FitTest, size: int) -> list[TailRegion]:
    """Those that neither hold a few people nor differ by a few. The largest has the first choice."""
    lower, upper = Cuts(size), Cuts(size)

    def has_room(region: TailRegion) -> bool:
        return lower.add(region.lower_stop) and upper.add(region.upper_start)

    has_room(test.region)
    return list(filter(has_room, test.regions))


def _regions(measures: Measures, cuts: Cuts) -> list[Region]:
    everyone, tested = measures.sample, measures.hypothesis.sample
    skipped = everyone.uncertain.start if len(tested) < len(everyone) else 0
    is_weighted = bool(np.ptp(everyone.sampling.weights))

    def read_at(position: int) -> int:
        """Unequal weights tell cases from controls, so a region's share is then read at one of the cuts."""
        if not is_weighted or position in (0, len(tested)):
            return position
        return min(max(cuts.at_or_near(skipped + position) - skipped, 0), len(tested))

    tests: tuple[Literal["tail_max", "tail_hinge"], ...] = ("tail_max", "tail_hinge")
    return [
        _region(key, region, tested, read_at, region is test.region)
        for key in tests
        if (test := measures.tests.get(key))
        for region in _regions_apart(test, len(tested))
    ]


def _share_in(region: TailRegion, sample: Sample, read_at: Callable[[int], int]) -> tuple[float, bool]:
    """The population's share in the region, and whether it is exact."""
    ends = region.lower_stop, region.upper_start
    stop, start = map(read_at, ends)
    outside = float(sample.share_before[max(start, stop)] - sample.share_before[stop])
    return max(1 - outside, 0.0), (stop, start) == ends


def _region(
    test: Literal["tail_max", "tail_hinge"],
    region: TailRegion,
    sample: Sample,
    read_at: Callable[[int], int],
    largest: bool,
) -> Region:
    stop, start, size = region.lower_stop, region.upper_start, len(sample)
    at_most = at_least = None
    parts = []
    if sample.absolute:
        if stop:
            at_most = rounded(sample.risk[stop - 1])
            parts.append(f"at most {percent(at_most)}")
        if start < size:
            at_least = rounded(sample.risk[start])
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
        share, is_exact = _share_in(region, sample, read_at)
        description += f" ({'' if is_exact else 'about '}{percent(share)} of the population)"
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
