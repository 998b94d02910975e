"""Tables 2, 3 and 4 of Song et al. (Biostatistics 16:143, 2015)."""

from itertools import product

import numpy as np

from benchmarks.markdown import markdown_table
from ccreport.genetics.simulation import Polygenic
from ccreport.inference.resample import repeat
from ccreport.simulation.power import PAPER_SIZES
from ccreport.simulation.runs import measured, run_many
from ccreport.simulation.scenarios import fitted_hypothesis
from ccreport.stats.fit.p_values import Settings

SEED = 1
FAMILIES = ("multiplicative", "additive")
TESTS = {
    "hosmer_lemeshow": "Hosmer-Lemeshow",
    "windmeijer": "Windmeijer",
    "tail_max": "Tail max, 5 x 5",
    "tail_max_fine": "Tail max, 10 x 10",
}
STATISTIC, DEFAULT, ASYMPTOTIC = 0, 1, 2
# By family and SNPs: a row for each of TESTS, and a column for each of PAPER_SIZES.
PAPER_POWER = {
    ("multiplicative", 10): [
        [0.09, 0.12, 0.28, 0.57],
        [0.05, 0.07, 0.05, 0.06],
        [0.13, 0.22, 0.47, 0.86],
        [0.13, 0.19, 0.42, 0.83],
    ],
    ("multiplicative", 20): [
        [0.07, 0.08, 0.12, 0.27],
        [0.06, 0.06, 0.05, 0.04],
        [0.08, 0.12, 0.20, 0.44],
        [0.08, 0.10, 0.17, 0.39],
    ],
    ("additive", 10): [
        [0.06, 0.09, 0.13, 0.23],
        [0.13, 0.20, 0.35, 0.62],
        [0.10, 0.16, 0.25, 0.50],
        [0.10, 0.14, 0.23, 0.45],
    ],
    ("additive", 20): [[0.21, 0.41, 0.76, 0.99], [0.96, 0.99, 1, 1], [0.94, 0.99, 1, 1], [0.94, 0.99, 1, 1]],
}
SIZE_HEADINGS = [f"n = {size:,}" for size in PAPER_SIZES]


def power(family, snps, people, runs):
    """Of each of TESTS at the 5% level, with the paper's asymptotic p-values."""
    scenario = Polygenic(snps, "square-root", family)
    found = run_many(
        scenario,
        people,
        list(TESTS),
        Settings(p_values="asymptotic", seed=SEED),
        runs=runs,
        name=f"Table 2, {family}, {snps} SNPs",
    )
    return (found[:, :, DEFAULT] <= 0.05).mean(axis=0)


def table_2(runs):
    rows = []
    for (family, snps), published in PAPER_POWER.items():
        ours = np.array([power(family, snps, people, runs) for people in PAPER_SIZES]).T
        for label, mine, theirs in zip(TESTS.values(), ours, published, strict=True):
            cells = [f"{a:.2f} ({b:.2f})" for a, b in zip(mine, theirs, strict=True)]
            rows.append([f"{family}, {snps}", label, *cells, f"{np.abs(mine - theirs).max():.2f}"])
    return markdown_table(["Model tested, SNPs", "Test", *SIZE_HEADINGS, "Largest gap"], rows)


def binding_table(runs):
    """How often the additive model's constraint binds, under the truth of Table 2."""

    def share(snps, people):
        scenario = Polygenic(snps, "square-root", "additive")

        def work(generator, count):
            return np.array([scenario.draw(generator, people).fit.binding.size > 0 for _ in range(count)])

        return repeat(work, runs, SEED, rows=people, stream=f"Binding, {snps} SNPs", batch=10).mean()

    rows = [[snps, *(f"{share(snps, people):.2f}" for people in PAPER_SIZES)] for snps in (10, 20)]
    return markdown_table(["SNPs", *SIZE_HEADINGS], rows)


def table_3(runs):
    rows, keys = [], ["tail_max", "tail_max_fine"]
    for family, snps in product(FAMILIES, (10, 20)):
        scenario, label = Polygenic(snps, family, family), f"Table 3, {family}, {snps} SNPs"
        found = np.array(
            [
                run_many(scenario, people, keys, Settings(seed=SEED), runs=runs, name=label)
                for people in PAPER_SIZES
            ]
        )
        for (index, key), (field, method) in product(
            enumerate(keys), ((ASYMPTOTIC, "asymptotic"), (DEFAULT, "default"))
        ):
            levels = np.array([0.05, 0.01])
            rates = (found[:, :, index, field, None] <= levels).mean(axis=1)
            errors = np.abs(rates - levels) / np.sqrt(levels * (1 - levels) / runs)
            cells = [f"{five:.3f}, {one:.3f}" for five, one in rates]
            rows.append([f"{family}, {snps}", f"{TESTS[key]}, {method}", *cells, f"{errors.max():.1f}"])
    return markdown_table(["True model, SNPs", "Test", *SIZE_HEADINGS, "Largest gap, in SE"], rows)


def right_choices(truth, people, runs):
    """How often Windmeijer's |z|, and the tail max statistic, are smaller under the true family."""
    scenario, other = Polygenic(10, truth), FAMILIES[truth == FAMILIES[0]]

    def work(generator, count):
        choices = []
        for _ in range(count):
            sample = scenario.people(generator, people)
            true, false = (
                measured(
                    fitted_hypothesis(*sample, family),
                    ["windmeijer", "tail_max"],
                    generator,
                    Settings(p_values="asymptotic"),
                )[:, STATISTIC]
                for family in (truth, other)
            )
            choices.append(np.abs(true) < np.abs(false))
        return np.array(choices)

    return repeat(work, runs, SEED, rows=people, stream=f"Table 4, {truth}, {people}", batch=10).mean(axis=0)


def table_4(runs):
    rows = []
    for truth in FAMILIES:
        shares = np.array([right_choices(truth, people, runs) for people in PAPER_SIZES[:3]]).T
        rows += [
            [truth, TESTS[key], *(f"{share:.3f}" for share in row)]
            for key, row in zip(("windmeijer", "tail_max"), shares, strict=True)
        ]
    return markdown_table(["True model", "Chosen by", *SIZE_HEADINGS[:3]], rows)
