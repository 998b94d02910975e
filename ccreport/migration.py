"""Facts that a result of an earlier format lacks, recovered once, as it is loaded."""

from typing import TypeVar

from msgspec.structs import replace

from ccreport.result import Findings

Loaded = TypeVar("Loaded", bound=Findings)


def migrated(findings: Loaded) -> Loaded:
    if findings.tests_refit_level is not None:
        return findings
    levels = [*findings.find("observed_expected"), *findings.find("calibration_in_the_large")]
    was_recalibrated_here = findings.model.recalibration and any(row.by_construction for row in levels)
    lacks_level = any(row.estimate is None for row in findings.find("mean_risk"))
    refitted = findings.study.design != "cohort" or bool(was_recalibrated_here) or lacks_level
    return replace(findings, tests_refit_level=refitted and not findings.model.apparent)
