from ccreport.report.blocks import Paragraph, Section
from ccreport.result import Findings


def methods(findings: Findings) -> Section:
    used = dict.fromkeys(row.method for row in findings.statistics if row.method)
    return Section.of("methods", "Methods", [Paragraph("; ".join(used))])
