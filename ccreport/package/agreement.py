"""Whether two results hold the same numbers. Wording is left out, since a later release may improve it."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import msgspec

from ccreport.models.model_file import ModelFile
from ccreport.result import EVERYONE, Findings, Row

RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-6, 1e-10
"""Another processor or BLAS rounds differently, but by far less than this."""

Values = dict[str, float | str]


@dataclass
class Agreement:
    compared: int = 0
    differences: list[str] = field(default_factory=list)

    def compare(self, stored: Mapping[str, float | str], again: Mapping[str, float | str]) -> None:
        for name in {**stored, **again}:
            first, second = stored.get(name, "absent"), again.get(name, "absent")
            self.compared += 1
            if not _same(first, second):
                self.differences.append(f"{name} is {first} in the package, and {second} from the data")


def result_numbers(findings: Findings) -> Values:
    """Every number, and every verdict, by a name that says where it is."""
    parts: list[tuple[str, object]] = [(_name(row), row) for row in findings.statistics]
    parts += [(f"coefficient {row.term}", row) for row in findings.coefficients]
    parts += [(name, getattr(findings, name)) for name in ("study", "model", "curves")]
    parts += [(f"table {exhibit.key}", exhibit.rows) for exhibit in findings.exhibits]
    values: Values = {"primary test": findings.primary_test}
    seen: Counter[str] = Counter()
    for name, part in parts:
        seen[name] += 1
        values.update(_numbers(name + " (again)" * (seen[name] - 1), _as_stored(part)))
    return values | {f"criterion {i}": verdict.outcome for i, verdict in enumerate(findings.criteria, 1)}


def model_numbers(model: ModelFile) -> Values:
    kept = {name: getattr(model, name) for name in ("coefficients", "covariance", "absolute", "equation")}
    return dict(_numbers("model.json", _as_stored(kept))) | {"model.json terms": ", ".join(model.terms)}


def _as_stored(content: object) -> object:
    """Through JSON, as a stored result came, so that what is not finite is null on both sides."""
    return msgspec.json.decode(msgspec.json.encode(content, enc_hook=lambda scalar: scalar.item()))


def _name(row: Row) -> str:
    name = row.statistic
    if row.group != EVERYONE:
        name += f" ({row.group})"
    if row.threshold:
        name += f" (at {row.threshold:g})"
    if row.model:
        name += f" ({row.model})"
    return name


def _numbers(name: str, content: object) -> Iterator[tuple[str, float | str]]:
    if isinstance(content, dict | list):
        for key, each in content.items() if isinstance(content, dict) else enumerate(content, 1):
            yield from _numbers(f"{name} {key}", each)
    elif isinstance(content, bool):
        yield name, str(content).lower()
    elif isinstance(content, int | float):
        yield name, content


def _same(first: float | str, second: float | str) -> bool:
    if isinstance(first, str) or isinstance(second, str):
        return first == second
    return math.isclose(first, second, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
