"""The sizes that `sample_size` finds: beside the formulas of Riley et al., and in simulated studies."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from scipy.stats import norm

import ccreport as cc
from benchmarks.markdown import markdown_table
from ccreport.outcomes import Observed
from ccreport.stats.catalogue import CATALOGUE
from ccreport.stats.sample import Sample
from ccreport.stats.workings import Workings

Z = norm.ppf(0.975)
AUC, PREVALENCE, THRESHOLD = 0.75, 0.1, 0.15
WIDTHS = {
    "observed_expected": 0.2,
    "calibration_slope": 0.3,
    "auc": 0.1,
    "net_benefit": 0.02,
    "sensitivity": 0.15,
    "specificity": 0.05,
}
DESIGNS = {
    "Cohort": cc.Cohort(),
    "Case-control, prevalence": cc.CaseControl(prevalence=PREVALENCE),
    "Case-control, fractions": cc.CaseControl(case_fraction=0.9, control_fraction=0.2),
}


def binormal(auc, prevalence):
    """The distributions of the log-odds among controls and among cases."""
    spread = 2**0.5 * norm.ppf(auc)
    return [norm(logit(prevalence) + sign * spread**2 / 2, spread) for sign in (-1, 1)]


def riley(auc, prevalence, threshold):
    """People for widths of 0.2 (O/E, slope, standardised net benefit) and 0.1 (AUC), in a cohort."""
    controls, cases = binormal(auc, prevalence)
    p, error = prevalence, 0.2 / (2 * Z)

    def information(power):
        def term(x):
            return x**power * expit(x) * expit(-x)

        return p * cases.expect(term) + (1 - p) * controls.expect(term)

    level, cross, slope = map(information, range(3))
    n = np.arange(20, 1_000_000)
    newcombe = auc * (1 - auc) * (1 + (n / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc)))
    caught, spared = cases.sf(logit(threshold)), controls.cdf(logit(threshold))
    w = (1 - p) / p * threshold / (1 - threshold)
    benefit = caught * (1 - caught) / p + w**2 * (1 - spared) * (spared + (1 - spared) / p) / (1 - p)
    return {
        "observed_expected": (1 - p) / p / (np.arcsinh(0.1) / Z) ** 2,
        "calibration_slope": level / (level * slope - cross**2) / error**2,
        "auc": n[newcombe / (n**2 * p * (1 - p)) <= (error / 2) ** 2][0],
        "net_benefit": benefit / error**2,
    }


def beside_riley(auc, prevalence):
    """Both sizes by statistic. The threshold is twice the prevalence's odds."""
    threshold = expit(logit(prevalence) + np.log(2))
    widths = {"observed_expected": 0.2, "calibration_slope": 0.2, "auc": 0.1, "net_benefit": 0.2 * prevalence}
    ours = cc.sample_size(
        design=cc.Cohort(), auc=auc, prevalence=prevalence, widths=widths, thresholds=threshold
    )
    theirs = riley(auc, prevalence, threshold)
    return {row.statistic: (row.people, theirs[row.statistic]) for row in ours.itertuples()}


def formulas_table(_):
    rows = [
        [
            f"{prevalence:.0%}",
            auc,
            *(f"{ours:,}; {theirs:,.0f}" for ours, theirs in beside_riley(auc, prevalence).values()),
        ]
        for prevalence, auc in ((0.02, 0.65), (0.02, 0.8), (0.1, 0.75), (0.4, 0.8))
    ]
    return markdown_table(["Prevalence", "True AUC", "O/E", "Slope", "AUC", "Net benefit"], rows)


def simulated(design, key, people, runs, seed=1):
    """The median width of the interval, and the width that the estimates' own spread calls for."""
    generator, (controls, cases) = np.random.default_rng(seed), binormal(AUC, PREVALENCE)
    found = []
    for _ in range(runs):
        if design.kind == "prevalence":
            sizes = [people - people // 2, people // 2]
        else:
            chances = np.array([1 - PREVALENCE, PREVALENCE])
            if design.kind == "fractions":
                chances *= [design.control_fraction, design.case_fraction]
            source = round(people / chances.sum())
            ill = generator.binomial(source, PREVALENCE)
            sizes = np.round([source - ill, ill] * chances / [1 - PREVALENCE, PREVALENCE]).astype(int)
        outcome = np.repeat([0.0, 1.0], sizes)
        log_odds = generator.normal(np.where(outcome, cases.mean(), controls.mean()), cases.std())
        sampling = design.resolve(pd.DataFrame(), outcome, np.ones(len(outcome), dtype=bool))
        on = Workings(Sample.of_log_odds(Observed(outcome), log_odds, sampling), thresholds=[THRESHOLD])
        estimate = CATALOGUE[key].measure(on, THRESHOLD)
        found.append([estimate.estimate, estimate.upper - estimate.lower])
    estimates, widths = np.transpose(found)
    return np.median(widths), 2 * Z * estimates.std(ddof=1)


def planned(design, widths=WIDTHS):
    found = cc.sample_size(design=design, auc=AUC, prevalence=PREVALENCE, widths=widths, thresholds=THRESHOLD)
    return dict(zip(found["statistic"], found["people"], strict=True))


def table(runs):
    sizes = {name: planned(design) for name, design in DESIGNS.items()}

    def cell(name, key):
        median, spread = np.divide(simulated(DESIGNS[name], key, sizes[name][key], runs), WIDTHS[key])
        return f"{sizes[name][key]:,}: {median:.2f}, {spread:.2f}"

    rows = [
        [CATALOGUE[key].label, width, *(cell(name, key) for name in DESIGNS)] for key, width in WIDTHS.items()
    ]
    return markdown_table(["Statistic", "Width", *DESIGNS], rows)
