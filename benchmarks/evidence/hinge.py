"""The hinge max-test's power beside the others', and beside the tail max-test's on twice as many people."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from benchmarks.markdown import markdown_table
from ccreport.genetics.simulation import Polygenic
from ccreport.simulation.runs import run_many
from ccreport.simulation.scenarios import case_control_draw, fitted_hypothesis
from ccreport.stats.fit.p_values import Settings

SEED = 1
TESTS = ("hosmer_lemeshow", "tail_max", "stukel", "tail_hinge")
SCORES = ndtri((np.arange(50_000) + 0.5) / 50_000)


@dataclass(frozen=True)
class Bent:
    """Log-odds of -3 + bend(x) for a normal x, fitted as linear to samples that are half cases."""

    bend: object

    def draw(self, generator, people):
        risk = expit(-3 + self.bend(SCORES))
        outcome, rows = case_control_draw(generator, np.ones(len(SCORES)), risk, people // 2, people)
        return fitted_hypothesis(outcome, SCORES[rows, None], "multiplicative")


DESIGNED_FOR = {
    "The paper's, 10 SNPs": (Polygenic(), 20_000),
    "Flat above the 95th percentile": (Bent(lambda x: 0.5 * np.minimum(x, ndtri(0.95))), 10_000),
    "Flat below the 10th percentile": (Bent(lambda x: 0.5 * np.maximum(x, ndtri(0.1))), 10_000),
    "+0.6 in the top 1%": (Bent(lambda x: 0.5 * x + 0.6 * (x > ndtri(0.99))), 10_000),
    "Flat beyond 1.8 SD on both sides": (Bent(lambda x: 0.5 * x.clip(-1.8, 1.8)), 10_000),
}
HELD_OUT = {
    "A gentle curve, +0.04 x^2": (Bent(lambda x: 0.5 * x + 0.04 * x**2), 10_000),
    "A probit truth": (Bent(lambda x: 3 + logit(ndtr(-1.75 + 0.35 * x))), 10_000),
    "A floor of 1.5% under every risk": (
        Bent(lambda x: 3 + logit(0.015 + 0.985 * expit(-3.4 + 0.65 * x))),
        10_000,
    ),
    "-0.5 in the bottom 3%": (Bent(lambda x: 0.5 * x - 0.5 * (x < ndtri(0.03))), 10_000),
    "Slope 0.8 in the top 15%": (Bent(lambda x: 0.5 * x + 0.3 * np.maximum(x - ndtri(0.85), 0)), 5_000),
    "A bump of 0.25 in the middle fifth": (Bent(lambda x: 0.5 * x + 0.25 * (np.abs(x) < ndtri(0.6))), 5_000),
}


def power(name, runs, multiple=1, tests=TESTS):
    scenario, people = (DESIGNED_FOR | HELD_OUT)[name]
    return (
        run_many(scenario, people * multiple, tests, Settings(seed=SEED), runs=runs, name=name)[:, :, 1]
        <= 0.05
    ).mean(axis=0)


def table(runs):
    rows = []
    for name, (_, people) in (DESIGNED_FOR | HELD_OUT).items():
        found = [*power(name, runs), *power(name, runs, 2, ["tail_max"])]
        rows.append(
            [name + " (held out)" * (name in HELD_OUT), f"{people:,}", *(f"{value:.2f}" for value in found)]
        )
    return markdown_table(
        ["Truth", "n", "Hosmer-Lemeshow", "Tail max", "Stukel", "Hinge max", "Tail max at 2n"], rows
    )
