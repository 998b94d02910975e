"""Where this report covers each item of TRIPOD+AI. The topics are summaries, not the checklist's words."""

from collections.abc import Mapping
from typing import NamedTuple

from ccreport.report.blocks import Cell, Paragraph, ReportTable, Section
from ccreport.result import Findings


class Item(NamedTuple):
    number: str
    topic: str
    places: tuple[str, ...] = ()
    """Anchors in the report; those that this report lacks are left out."""
    is_complete: bool = False


_SUMMARY, _CONTEXT, _DATA = "section-summary", "section-context", "section-data"
_MODEL, _METHODS, _SUBGROUPS = "section-model", "section-methods", "section-subgroups"
_PERFORMANCE = (
    "table-key_figures",
    "section-calibration",
    "section-tails",
    "section-discrimination",
    _SUBGROUPS,
)


def _items(findings: Findings) -> list[Item]:
    own, model = findings.document.text, findings.model

    def given(condition: object, *places: str) -> tuple[str, ...]:
        return places if condition else ()

    has_equation = model.source not in ("risk_column", "score")
    beside = given(findings.populations, "table-characteristics")
    rows = given(findings.study.dropped, "table-rows") or (_DATA,)
    return [
        Item("1", "A title naming the kind of study, the population and the outcome"),
        Item("2", "Abstract"),
        Item("3a, 3c", "Clinical context, existing models and known inequalities"),
        Item("3b", "Who the model is for, and its purpose", given(own.get("intended_use"), _CONTEXT)),
        Item("4", "Aims"),
        Item("5a-b", "Where the data came from, and when"),
        Item("6a-c", "Setting, eligibility and treatments", given(own.get("population"), _DATA)),
        Item("7", "How the data were prepared and checked", ("table-rows",)),
        Item("8a-c", "The outcome, its time horizon and its assessment", given(own.get("outcome"), _DATA)),
        Item("9a-c", "How predictors were chosen and measured"),
        Item("10", "Why the study is this size"),
        Item("11", "Missing values", rows),
        Item(
            "12a-c",
            "Use of the data, form of the predictors, model building",
            given(model.source == "fitted", _MODEL, _METHODS),
        ),
        Item(
            "12d",
            "Methods for differences between centres or clusters",
            given(model.cohorts or findings.study.clusters or findings.centres, _METHODS),
        ),
        Item("12e", "Measures and plots of performance", (_METHODS,), True),
        Item("12f", "How the model was updated", given(model.recalibration or model.by_age, _MODEL), True),
        Item("12g", "How the predictions were obtained", given(has_equation, _MODEL), True),
        Item(
            "13",
            "Unequal classes, and any correction for them",
            given(findings.study.design != "cohort", _DATA, _METHODS),
        ),
        Item("14", "What was done about fairness", (_SUBGROUPS,)),
        Item(
            "15",
            "What the model outputs, and any thresholds",
            (*given(has_equation, _MODEL), "table-thresholds"),
        ),
        Item("16", "How development and evaluation data differ", beside),
        Item("17", "Ethics and consent"),
        Item("18a-e", "Funding, interests, protocol, registration and access to data"),
        Item("18f", "Access to the analysis code", given(findings.provenance.command, "section-provenance")),
        Item("19", "Involvement of patients and the public"),
        Item("20a", "Flow of people through the study", rows),
        Item("20b", "Who the people were", ("table-characteristics",)),
        Item("20c", "Evaluation data set beside development data", beside, True),
        Item("21", "People and events in each analysis", (_DATA, _MODEL, _SUBGROUPS), has_equation),
        Item("22", "The model in full (with its model file)", given(has_equation, _MODEL), True),
        Item("23a", "Performance with intervals, overall and in any subgroups", _PERFORMANCE, True),
        Item("23b", "Results for differences between centres or clusters", ("section-centres",)),
        Item(
            "24", "The updated model and its performance", given(model.recalibration, _MODEL, _SUMMARY), True
        ),
        Item("25", "What the results mean"),
        Item("26", "Limitations", given(findings.notes, _SUMMARY) + given(own.get("limits"), _CONTEXT)),
        Item("27a-c", "Use in practice, and further work"),
    ]


def tripod(findings: Findings, names: Mapping[str, str]) -> Section:
    rows = []
    for item in _items(findings):
        places = [names[anchor] for anchor in item.places if anchor in names]
        status = (
            "Author to supply" if not places else "Reported" if item.is_complete else "Author to complete"
        )
        rows.append([Cell(item.number), Cell(item.topic), Cell(_joined(places)), Cell(status)])
    text = (
        "TRIPOD+AI (Collins et al. 2024) lists what the report of a prediction model should hold. The "
        "table shows where this one helps, and what is left to its author, who may find that some items do "
        "not apply. The topics are summaries: consult the checklist itself."
    )
    table = ReportTable(
        "tripod", "TRIPOD+AI items and their places", ["Item", "Topic", "Place", "Status"], rows
    )
    return Section.of("tripod", "Reporting checklist", [Paragraph(text), table])


def _joined(places: list[str]) -> str:
    """
    >>> _joined(["Table 1", "Section 4", "Section 3"])
    'Table 1; Sections 3, 4'
    """
    sections = sorted((place.split()[1] for place in places if place.startswith("Section")), key=int)
    others = [place for place in places if not place.startswith("Section")]
    if sections:
        others.append(f"{'Sections' if len(sections) > 1 else 'Section'} {', '.join(sections)}")
    return "; ".join(others)
