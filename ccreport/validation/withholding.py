"""Statistics that would together give the sum of a few people's risks."""

from msgspec.structs import replace

from ccreport.disclosure import FEWEST_SHOWN, is_few
from ccreport.result import Row
from ccreport.stats.catalogue import CATALOGUE
from ccreport.stats.sample import Sample


def has_few_of_a_class(sample: Sample) -> bool:
    return is_few(sample.cases) or is_few(sample.controls)


def without_sums(row: Row) -> Row:
    """For a group whose cases or controls are few, or give a few by subtraction.

    The Brier score and the standard errors of the mean risk and of O/E are equations in the sum of squared
    risks and the sum of the cases' risks. Any two give the latter, so only that of O/E stays.
    """
    reason = f"it would give away the risks of fewer than {FEWEST_SHOWN} cases or controls."
    withheld = None if row.estimate is None else CATALOGUE[row.statistic].withheld
    if withheld == "value":
        return Row(
            group=row.group,
            statistic=row.statistic,
            threshold=row.threshold,
            model=row.model,
            note=f"Not shown: {reason}",
        )
    if withheld == "interval":
        return replace(
            row, lower=None, upper=None, std_error=None, method=None, note=f"No interval: {reason}"
        )
    return row
