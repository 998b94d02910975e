"""How time and memory grow with the rows."""

import ccreport as cc
from benchmarks.markdown import markdown_table
from benchmarks.speed.timing import best_of, genotypes, normal_predictors, peak_bytes, seconds

DESIGN = cc.CaseControl(prevalence=0.03)
INPUTS = {
    "20 predictors": (
        lambda rows: normal_predictors(rows).drop(columns="risk"),
        (100_000, 1_000_000, 10_000_000),
        {},
    ),
    "300 SNPs with missing calls": (
        lambda rows: genotypes(rows, 300, missing=0.01),
        (50_000, 500_000),
        {"genotypes": "rs*"},
    ),
}


def table(only):
    rows = []
    for name, (make, sizes, options) in INPUTS.items():
        before = None
        for size in sizes if only in name else ():
            data = make(size)

            def fit(data=data, options=options):
                return cc.fit("y ~ .", data, design=DESIGN, **options)

            fitting, model = best_of(fit, repeats=3, budget=15)
            times = [fitting, best_of(lambda model=model: cc.validate(model), repeats=3, budget=15)[0]]
            del model
            growth = (
                [f" ({now / then:.1f}x)" for now, then in zip(times, before, strict=True)]
                if before
                else ["", ""]
            )
            peak = peak_bytes(lambda fit=fit: cc.validate(fit())) / (8 * size * data.shape[1])
            rows.append(
                [
                    f"{size:,} x {name}",
                    *(seconds(took) + grew for took, grew in zip(times, growth, strict=True)),
                    f"{peak:.1f}",
                ]
            )
            before = times
    return markdown_table(
        ["Input", "Fit, s", "Whole validation, s", "Peak memory of both, in model matrices"], rows
    )
