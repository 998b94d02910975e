"""A validation's result, as users hold it."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from msgspec.structs import asdict, replace

from ccreport import report
from ccreport.api.presentation import Paper, document_with
from ccreport.errors import InputError, did_you_mean, quoted
from ccreport.files import PathLike, json_bytes, read_stored, refuse_other_kind, write_files
from ccreport.migration import migrated
from ccreport.result import EVERYONE, RESULT_FORMAT, Findings, Row

if TYPE_CHECKING:  # Drawing a saved result needs no pandas.
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SUFFIXES = (".pdf", ".html", ".json", ".csv")
_TEXT_COLUMNS = ("group", "statistic", "method", "note", "model")
_OWN_FIELDS = ("cross_check", "by_construction")


class MissingStatistic(InputError, KeyError):
    """The result has no such row."""

    __str__ = InputError.__str__


class Result(Findings, frozen=True, kw_only=True):
    """What `validate` found. `result["auc"]` is one row of `result.to_frame()`."""

    def __getitem__(self, statistic: str) -> Row:
        return self.get(statistic)

    def __contains__(self, statistic: str) -> bool:
        return bool(self.find(statistic))

    def get(
        self,
        statistic: str,
        *,
        group: str = EVERYONE,
        threshold: float | None = None,
        model: str | None = None,
    ) -> Row:
        """One row: for a subgroup such as "sex=F", at a threshold, or for a comparator."""
        rows = [row for row in self.statistics if row.statistic == statistic]
        if not rows:
            known = {row.statistic for row in self.statistics}
            raise MissingStatistic(
                f"The result has no statistic {statistic!r}.{did_you_mean(statistic, known)}"
            )
        for name, wanted in (("group", group), ("model", model), ("threshold", threshold)):
            options = list(dict.fromkeys(getattr(row, name) for row in rows))
            if wanted is None and len(options) == 1:
                continue
            rows = [row for row in rows if getattr(row, name) == wanted]
            if not rows:
                raise MissingStatistic(
                    f"For {statistic!r}, {name} must be one of {options}: result.get({statistic!r},"
                    f" {name}=...)."
                )
        return rows[0]

    def to_frame(self) -> "pd.DataFrame":
        """The long table: a row for each statistic of each group."""
        import pandas as pd

        frame = pd.DataFrame([asdict(row) for row in self.statistics], columns=Row.__struct_fields__)
        kinds = {name: "str" if name in _TEXT_COLUMNS else float for name in frame.columns}
        return frame.astype(kinds | {"by_construction": bool})

    def tables(self) -> dict[str, "pd.DataFrame"]:
        """Each table of the report, by name, at full precision."""
        return report.tables(self)

    def plot(self, name: str | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """A figure of the report, such as "calibration", "roc", "decision_curve" or "subgroups".

        The default is that of page 1. It is drawn on `ax`, or else on a new matplotlib figure.
        """
        return report.plot(self, name, ax)

    def to_r(self) -> Any:
        """The object that the R package's `cc_validate` returns, in this process's R, through rpy2."""
        from ccreport.r import embedded
        from ccreport.r.answers import result_for_r

        return embedded.as_robject(embedded.call("result", result_for_r(self)))

    def save(
        self,
        *paths: PathLike,
        title: str | None = None,
        paper: Paper | None = None,
        logo: PathLike | None = None,
        templates: PathLike | None = None,
    ) -> None:
        """Write each path in the format of its suffix: .pdf, .html, .json or .csv.

        `logo` is a PNG or JPEG file. Files in the folder `templates` replace the report's own, by name.
        """
        files = check_outputs(paths, templates)
        suffixes = {file.suffix.lower() for file in files}
        if suffixes == {".csv"} and (title, paper, logo) != (None, None, None):
            raise InputError(
                "A .csv file has no title, paper or logo. Leave them out, or write a report too."
            )
        result = replace(self, document=document_with(self.document, title, paper, logo))
        pages: list[Literal["html", "pdf"]] = [kind for kind in ("html", "pdf") if f".{kind}" in suffixes]  # type: ignore[misc,unused-ignore]
        folder = None if templates is None else Path(templates).expanduser()
        contents = report.render(result, pages, templates=folder) if pages else {}
        contents["json"] = json_bytes(result)
        if ".csv" in suffixes:
            from ccreport.data import csv_bytes

            contents["csv"] = csv_bytes(self.to_frame())
        write_files({file: contents[file.suffix.lower()[1:]] for file in files})

    def __repr__(self) -> str:
        return report.summary_text(self)

    def _repr_html_(self) -> str:
        return report.summary_html(self)


def load_result(path: PathLike) -> Result:
    """A result that was saved as JSON."""
    return migrated(read_stored(Path(path).expanduser(), Result, "result file", RESULT_FORMAT))


def check_outputs(
    paths: Iterable[PathLike], templates: PathLike | None = None, fields: Iterable[str] = _OWN_FIELDS
) -> list[Path]:
    """Refuse what `Result.save` could not write, before any work is done.

    A .json or .csv file is replaced only if it has one of the `fields`.
    """
    files = [Path(path).expanduser() for path in paths]
    if not files:
        raise InputError("Name a file to write, such as 'report.pdf'.")
    for file in files:
        if file.suffix.lower() not in SUFFIXES:
            raise InputError(
                f"The suffix of {file.name!r} picks its format, and must be one of {quoted(SUFFIXES)}."
            )
        refuse_other_kind(file, "a result", *fields)
    if templates is not None and not any(file.suffix.lower() in (".pdf", ".html") for file in files):
        raise InputError("Templates are for .pdf and .html output, and neither is asked for.")
    return files
