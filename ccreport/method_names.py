"""The values of a row's `method` that the report and the R check act on. Stored results hold them."""

CLOPPER_PEARSON = "Clopper-Pearson"
REWEIGHTED = "Clopper-Pearson, reweighted"
MOVER = "Clopper-Pearson, MOVER"
KORN_GRAUBARD = "Korn-Graubard"
WITHIN_SETS = "Wald, within matched sets"
RUBIN = "Rubin's rules"
RANGE_OVER_IMPUTATIONS = "mean and range over imputations"

SIMULATED = "simulated scores"
SIMULATED_WEIGHTS = "simulated scores and weights"
BOOTSTRAP = "parametric bootstrap"
ASYMPTOTIC = "asymptotic"
DESIGN_BASED = "design-based"
CHI_SQUARE = "chi-square"
OVER_CLUSTERS = "simulated scores with clusters"
OVER_IMPUTATIONS = "simulated scores pooled over imputations"
RAO_SCOTT = "Rao-Scott"
WITHOUT_REFITS = (SIMULATED, SIMULATED_WEIGHTS, OVER_CLUSTERS, OVER_IMPUTATIONS)


def without_details(test_method: str | None) -> str:
    """
    >>> without_details("chi-square, 10 groups") == CHI_SQUARE
    True
    """
    return (test_method or "").partition(",")[0]
