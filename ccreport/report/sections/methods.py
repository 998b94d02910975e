"""The methods that this run used, and no others."""

from ccreport.report.blocks import Heading, Paragraph, Section
from ccreport.report.sections.references import REFERENCES
from ccreport.report.topics import TOPICS
from ccreport.result import Findings


def methods(findings: Findings) -> Section:
    paragraphs = [paragraph for topic in TOPICS for paragraph in topic.methods(findings)]
    text = " ".join(paragraph.text for paragraph in paragraphs)
    # The reporting checklist cites its guideline.
    text += " Collins et al. 2024" if findings.document.submission else ""
    cited = [Paragraph(work, style="reference") for citation, work in REFERENCES.items() if citation in text]
    return Section.of("methods", "Methods", [*paragraphs, Heading("References") if cited else None, *cited])
