"""What a report's methods say of genotypes."""

from ccreport.result import ModelSummary


def own_methods(model: ModelSummary) -> str | None:
    if not model.missing_genotypes:
        return None
    return (
        "A missing genotype is averaged over, taking variants to be independent and in Hardy-Weinberg "
        "equilibrium among controls (Song et al. 2015). Terms for missing calls enter the fit and the "
        "tests, but not the risks"
    )
