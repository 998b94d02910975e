"""Many centres: how often the pooled value's interval and the range for a new centre cover."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr, ndtri

import ccreport as cc
from benchmarks.markdown import markdown_table

KEYS = ("auc", "observed_expected", "calibration_slope")
CENTRES, RATE = 15, 0.15
# The SDs between centres are those of logit AUC, log O/E and the slope.
SEPARATION, SD_AUC, SD_LEVEL, SD_SLOPE = 1.1, 0.2, 0.25, 0.2
SCENARIOS = {
    "100 events each": (100, 100),
    "10 to 200 events": (10, 200),
    "10 events each": (10, 10),
    "30 events each": (30, 30),
}
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(40)
_WEIGHTS /= _WEIGHTS.sum()


def _truths(generator, count):
    """Centres x KEYS, each normal on its scale of pooling."""
    auc = expit(generator.normal(logit(ndtr(SEPARATION / np.sqrt(2))), SD_AUC, count))
    return np.column_stack(
        [auc, generator.lognormal(0, SD_LEVEL, count), generator.normal(1, SD_SLOPE, count)]
    )


def _people(generator, truths, sizes):
    """A score is normal in cases and in controls, so the AUC, and the slope of its multiple, are exact."""
    separation = np.sqrt(2) * ndtri(truths[:, 0])
    scale, level = separation / truths[:, 2], np.full(len(truths), -2.0)
    for _ in range(30):  # The intercept that gives each centre its O/E.
        risks = [
            expit(level[:, None] + scale[:, None] * (_NODES + mean)) for mean in (0, separation[:, None])
        ]
        level += np.log(RATE / truths[:, 1] / (((1 - RATE) * risks[0] + RATE * risks[1]) @ _WEIGHTS))
    centre = np.repeat(np.arange(len(sizes)), sizes)
    case = generator.random(len(centre)) < RATE
    score = generator.normal(size=len(centre)) + separation[centre] * case
    return pd.DataFrame({"centre": centre, "y": case, "risk": expit(level[centre] + scale[centre] * score)})


def table(runs):
    middle, rows = (ndtr(SEPARATION / np.sqrt(2)), 1.0, 1.0), []
    for seed, (name, events) in enumerate(SCENARIOS.items()):
        generator, covered = np.random.default_rng(seed), np.zeros((2, len(KEYS)))
        sizes = np.round(np.geomspace(*events, CENTRES) / RATE).astype(int)
        for _ in range(runs):
            data = _people(generator, _truths(generator, CENTRES), sizes)
            result = cc.validate(
                "risk", data, outcome="y", design=cc.Cohort(), centres="centre", statistics="n"
            )
            for at, (key, new) in enumerate(zip(KEYS, _truths(generator, 1_000).T, strict=True)):
                pooled, further = result[f"{key}_pooled"], result[f"{key}_new_centre"]
                covered[0, at] += pooled.lower <= middle[at] <= pooled.upper
                covered[1, at] += np.mean((further.lower <= new) & (new <= further.upper))
        for interval, shares in zip(("Pooled value", "New centre"), 100 * covered / runs, strict=True):
            rows.append([name, interval, *(f"{share:.1f}" for share in shares)])
    return markdown_table(["15 centres of", "Interval", "AUC", "O/E", "Slope"], rows)


def level_table(runs):
    """The test of whether three levels differ, where they do not."""
    designs = {
        "Cohort": cc.Cohort(),
        "Case-control, by prevalence": cc.CaseControl(prevalence=0.05),
        "30 clusters that span the levels": cc.Cohort(clusters="cluster"),
    }
    rows = []
    for seed, (name, design) in enumerate(designs.items()):
        generator, rejected = np.random.default_rng(seed), np.zeros(len(KEYS))
        cluster = np.arange(1_800) // 60
        for _ in range(runs):
            shared = generator.normal(0, 0.5 * ("clusters" in name), 30)[cluster]
            score = generator.normal(-1.5, 1, len(cluster))
            case = generator.random(len(cluster)) < expit(score + shared)
            level = generator.integers(3, size=len(cluster))
            data = pd.DataFrame({"cluster": cluster, "level": level, "y": case, "risk": expit(score - 1)})
            result = cc.validate("risk", data, outcome="y", design=design, by="level", statistics=KEYS)
            rejected += [test.p_value <= 0.05 for test in result.heterogeneity]
        rows.append([name, *(f"{share:.1f}" for share in 100 * rejected / runs)])
    return markdown_table(["Design", "AUC", "O/E", "Slope"], rows)
