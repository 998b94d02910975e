"""What a report's methods say of genotypes."""

from ccreport.result import ModelSummary


def own_methods(model: ModelSummary) -> str | None:
    if model.polygenic_score:
        return (
            "The polygenic score is the sum over variants of weight times dosage of the effect allele. "
            "Variants "
            "are matched by identifier or position, and by alleles. A missing call takes the mean dosage"
        )
    if not model.missing_genotypes:
        return None
    return (
        "A missing genotype is averaged over, taking variants to be independent and in Hardy-Weinberg "
        "equilibrium among controls (Song et al. 2015). Terms for missing calls enter the fit and the "
        "tests, but not the risks"
    )
