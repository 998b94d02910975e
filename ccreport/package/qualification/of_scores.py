"""The check of polygenic scores."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from ccreport.api.scores import score
from ccreport.package.qualification.check import Checks, Values

CHECKS = Checks()
_PEOPLE, _VARIANTS = np.arange(1, 14), np.arange(1, 10)


@CHECKS.add(
    "Polygenic scores from .bed and .pgen, with missing calls, swapped alleles and dosages", "plink2 --score"
)
def polygenic_scores() -> Values:
    from bed_reader import to_bed
    from pgenlib import PgenWriter

    quarters = (np.outer(_VARIANTS, _PEOPLE) + _PEOPLE**2 + _VARIANTS[:, None] ** 2) % 11
    dosages = np.where(quarters > 8, np.nan, quarters / 4)
    names, people = [f"rs{number}" for number in _VARIANTS], [f"p{number}" for number in _PEOPLE]
    effect = np.where(_VARIANTS % 2, "A", "G")
    weights = pd.DataFrame({"rsID": names, "effect_allele": effect, "effect_weight": (_VARIANTS - 4) / 8})
    with TemporaryDirectory() as folder:
        bed = Path(folder, "g.bed")
        alleles = {"allele_1": ["A"] * len(names), "allele_2": ["G"] * len(names)}
        to_bed(bed, np.floor(dosages).T, {"iid": people, "sid": names, **alleles})
        with PgenWriter(
            bytes(pgen := bed.with_suffix(".pgen")), len(people), len(names), dosage_present=True
        ) as file:
            file.append_dosages_batch(np.nan_to_num(dosages, nan=-9))
        for text, suffix in ((".bim", ".pvar"), (".fam", ".psam")):
            bed.with_suffix(suffix).write_bytes(bed.with_suffix(text).read_bytes())
        return {
            "calls": score(bed, weights)["score"].tolist(),
            "dosages": score(pgen, weights)["score"].tolist(),
        }
