"""Counts at the user's cut-offs: two-by-two tables, categories, and who moves between two models."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ccreport.arrays import Bools, Floats, Ints
from ccreport.disclosure import FEWEST_SHOWN, is_few
from ccreport.result import Cell, Column, Exhibit
from ccreport.stats.sample import Sample
from ccreport.stats.thresholds import first_flagged
from ccreport.validation.analysis import Analysis, Comparator, sample_of

_WITHHELD = f" Counts that would set under {FEWEST_SHOWN} people apart are not shown."
_CENSORED = " The censored are left out of the counts, so the shares, which allow for them, differ."


def cutoff_exhibits(analysis: Analysis) -> list[Exhibit]:
    sample, options = analysis.sample, analysis.options
    if not options.thresholds or options.statistics is not None or not _can_flag(sample):
        return []
    return [
        _two_by_two(sample, options.thresholds),
        *([_categories(sample, options.thresholds)] if len(options.thresholds) > 1 else []),
        *(table for other in analysis.comparators for table in _moves(analysis, other)),
    ]


def _can_flag(sample: Sample) -> bool:
    return (sample.absolute or sample.is_score) and sample.sampling.sets is None


def _named(sample: Sample, threshold: float) -> str:
    return f"{threshold:.10g}" if sample.is_score else f"{100 * threshold:.6g}%"


def _category_names(sample: Sample, thresholds: Sequence[float]) -> list[str]:
    names = [_named(sample, threshold) for threshold in thresholds]
    between = (f"{low} to under {high}" for low, high in pairwise(names))
    return [f"Under {names[0]}", *between, f"{names[-1]} or more"]


def _category(sample: Sample, thresholds: Sequence[float]) -> Ints:
    return np.searchsorted(first_flagged(sample, thresholds), np.arange(len(sample)), side="right")


def _totals(sample: Sample, cell: Ints, cells: int, amounts: Floats | None = None) -> Floats:
    """Cases and controls x cells: their number, or the total of these amounts."""
    each = np.sign(sample.weights) if amounts is None else amounts
    return np.array([np.bincount(cell, each * side, cells) for side in (sample.outcome, 1 - sample.outcome)])


def _clear_cutoffs(people: Floats) -> Bools:
    """Those with no few people between them and the one before, or the top."""
    below, last, clear = people.cumsum(), 0.0, []
    for count in below[:-1]:
        clear.append(not is_few(count - last) and not is_few(below[-1] - count))
        last = count if clear[-1] else last
    return np.array(clear)


def _two_by_two(sample: Sample, thresholds: Sequence[float]) -> Exhibit:
    counts = _totals(sample, _category(sample, thresholds), len(thresholds) + 1)
    below, shown = counts.cumsum(axis=1), _clear_cutoffs(counts.sum(axis=0))
    cells = np.column_stack([below[0, -1] - below[0], below[0], below[1, -1] - below[1], below[1]])
    labels = ("True positives", "False negatives", "False positives", "True negatives")
    return Exhibit(
        key="two_by_two",
        section="discrimination",
        title="Counts at each threshold",
        caption="People in the sample, unweighted."
        + ("" if sample.weights.all() else _CENSORED)
        + ("" if shown.all() else _WITHHELD),
        columns=[Column("Threshold", "text"), *(Column(label, "count") for label in labels)],
        rows=[
            [_named(sample, threshold), *(cells[at].tolist() if shown[at] else [None] * 4)]
            for at, threshold in enumerate(thresholds)
        ],
    )


def _categories(sample: Sample, thresholds: Sequence[float]) -> Exhibit:
    people = _totals(sample, _category(sample, thresholds), len(thresholds) + 1).sum(axis=0)
    kept = np.array(thresholds)[_clear_cutoffs(people)].tolist()
    category, names = _category(sample, kept), _category_names(sample, kept) if kept else ["Everyone"]
    counts, weights = (_totals(sample, category, len(names), each) for each in (None, sample.weights))
    shares = weights / weights.sum(axis=1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        series = {
            Column("Cases", "count"): counts[0],
            Column("Non-cases", "count"): counts[1],
            Column("Share of cases", "share"): shares[0],
            Column("Share of non-cases", "share"): shares[1],
            Column("Likelihood ratio", "number"): shares[0] / shares[1],
        }
        if sample.sampling.knows_population:
            series[Column("Share of population", "share")] = weights.sum(axis=0)
            series[Column("Event rate", "share")] = weights[0] / weights.sum(axis=0)
    return Exhibit(
        key="categories",
        section="discrimination",
        title="Categories between the thresholds",
        caption="Counts are of the sample; the rest allows for its design."
        + ("" if sample.weights.all() else _CENSORED)
        + (
            ""
            if len(kept) == len(thresholds)
            else f" A category of under {FEWEST_SHOWN} joins its neighbour."
        ),
        columns=[Column("Category", "text"), *series],
        rows=[
            [name, *(float(each[at]) if np.isfinite(each[at]) else None for each in series.values())]
            for at, name in enumerate(names)
        ],
    )


def _moves(analysis: Analysis, other: Comparator) -> list[Exhibit]:
    """Up, down or neither. A full cross-table's margins would give back any small cell that it hid."""
    ours, theirs = sample_of(analysis.stored, other.main), sample_of(other.model.stored, other.scored)
    if not _can_flag(theirs):
        return []
    thresholds, before = analysis.options.thresholds, np.empty(len(ours), dtype=np.intp)
    before[theirs.order] = _category(theirs, thresholds)
    move = 1 - np.sign(_category(ours, thresholds) - before[ours.order])
    counts, weights = (_totals(ours, move, 3, each) for each in (None, ours.weights))
    shown = not any(map(is_few, [*counts.sum(axis=0), len(analysis.sample) - len(ours)]))
    values = np.vstack([counts, weights / weights.sum(axis=1, keepdims=True)]).T
    hidden: list[Cell] = [None] * 4
    return [
        Exhibit(
            key="reclassification",
            section="discrimination",
            title=f"Who moves, from '{other.name}'",
            caption="Each person's category between the thresholds, against that under the comparator. Counts"
            " are of the sample; shares allow for its design."
            + ("" if ours.weights.all() else _CENSORED)
            + ("" if shown else _WITHHELD),
            columns=[
                Column("Category", "text"),
                *(Column(label, "count") for label in ("Cases", "Non-cases")),
                *(Column(f"Share of {label}", "share") for label in ("cases", "non-cases")),
            ],
            rows=[
                [name, *(values[at].tolist() if shown else hidden)]
                for at, name in enumerate(("Higher", "The same", "Lower"))
            ],
        )
    ]
