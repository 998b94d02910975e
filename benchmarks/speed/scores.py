"""Polygenic scores beside plink2, in CPU seconds on one thread."""

import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import ccreport as cc
from benchmarks.markdown import markdown_table
from benchmarks.speed.timing import COMMAND, run, seconds

JOBS = [
    (".bed", 20_000, 40_000),
    (".bed", 100_000, 40_000),
    (".bed", 2_500, 1_000_000),
    (".pgen", 20_000, 40_000),
    (".pgen with dosages", 20_000, 10_000),
]
PLINK2 = ("plink2", "--threads", "1", "--memory", "2500")
REPEATS = 3


def table(only):
    rows = []
    for kind, people, variants in JOBS:
        if only in (name := f"{kind}, {people:,} x {variants:,}"):
            with tempfile.TemporaryDirectory() as folder:
                rows.append([name, *_measured(Path(folder), kind, people, variants)])
    headers = [
        "People x variants",
        "plink2, s",
        "`cc.score`, s",
        "Times as fast",
        "Command, s",
        "Its peak MB",
    ]
    return markdown_table(headers, rows)


def _measured(folder, kind, people, variants):
    genotypes, weights = _files(folder, kind, people, variants)
    fileset = "--bfile" if kind == ".bed" else "--pfile", folder / "g"
    theirs = (*PLINK2, *fileset, "--score", weights, "1", "2", "4", "header", "cols=scoresums")
    runs = [
        (_cpu(lambda: run(*theirs, "--out", folder / "theirs")), _cpu(lambda: cc.score(genotypes, weights)))
        for _ in range(REPEATS)
    ]
    plink2, ours = (min(took for took, _ in side) for side in zip(*runs, strict=True))
    expected = pd.read_csv(folder / "theirs.sscore", sep="\t")["SCORE1_SUM"]
    np.testing.assert_allclose(runs[0][1][1]["score"], expected, rtol=5e-6, atol=1e-9)
    command, (_, peak) = _cpu(
        lambda: run(COMMAND, "score", genotypes, "--model", weights, "-o", folder / "s.csv")
    )
    return seconds(plink2), seconds(ours), f"{plink2 / ours:.1f}", seconds(command), f"{peak / 1e6:,.0f}"


def _cpu(job):
    def clock():
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, answer = clock(), job()
    return clock() - start, answer


def _files(folder, kind, people, variants):
    """0.5% of calls are missing, but --dummy leaves out 25% of dosages. Half the effect alleles are REF."""
    generator, stem = np.random.default_rng(1), folder / "g"
    if "dosages" in kind:
        dummy = "--dummy", str(people), str(variants), "0.005", "dosage-freq=0.5", "--seed", "1"
        run(*PLINK2, *dummy, "--make-pgen", "--out", stem)
    else:
        codes = generator.choice(4, (2**22, 4), p=[0.09, 0.005, 0.418, 0.487])
        pool, width = (codes @ [1, 4, 16, 64]).astype(np.uint8), people // 4
        with stem.with_suffix(".bed").open("wb") as file:
            file.write(b"\x6c\x1b\x01")
            file.writelines(
                pool[at : at + width] for at in generator.integers(len(pool) - width, size=variants)
            )
        stem.with_suffix(".fam").write_text("".join(f"0 p{at} 0 0 0 -9\n" for at in range(people)))
    places = {
        "chr_name": 1 + 22 * np.arange(variants) // variants,
        "chr_position": 1 + 100 * np.arange(variants),
    }
    listed = pd.DataFrame({"rsID": [f"rs{at}" for at in range(variants)], **places})
    bim = listed.assign(cm=0, alt="A", ref="G")[["chr_name", "rsID", "cm", "chr_position", "alt", "ref"]]
    bim.to_csv(stem.with_suffix(".bim"), sep="\t", header=False, index=False)
    if kind == ".pgen":
        run(*PLINK2, "--bfile", stem, "--make-pgen", "--out", stem)
    elif "dosages" in kind:
        stem.with_suffix(".bim").replace(stem.with_suffix(".pvar"))
    swapped = generator.random(variants) < 0.5
    listed.insert(1, "effect_allele", np.where(swapped, "G", "A"))
    listed.insert(2, "other_allele", np.where(swapped, "A", "G"))
    listed.insert(3, "effect_weight", generator.normal(0, 0.01, variants).round(8))
    listed.to_csv(folder / "weights.txt", sep="\t", index=False)
    return stem.with_suffix(kind.split()[0]), folder / "weights.txt"
