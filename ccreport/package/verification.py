"""`verify`: whether a package is as it was written, and whether its data give its numbers."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from ccreport.api.result import load_result
from ccreport.errors import InputError, quoted
from ccreport.files import Damaged, PathLike, sha256
from ccreport.formatting import printable
from ccreport.genetics.exhibits import record_files
from ccreport.package.agreement import Agreement, model_numbers, result_numbers
from ccreport.package.assembly import data_hashes
from ccreport.package.confinement import confine, require_own
from ccreport.package.contents import MODEL, PLAN, RESULT, belongs, clutter_among
from ccreport.package.execution import analyse, measure, open_data
from ccreport.package.manifest import MANIFEST, Manifest, names_in, read_manifest, state_of
from ccreport.package.plan import Plan
from ccreport.package.plan_file import read_plan
from ccreport.risk_model import load_model
from ccreport.version import VERSION

MOST_SHOWN = 20


@dataclass(repr=False)
class Verification:
    """What `verify` found. It is true only if nothing is amiss."""

    files: int = 0
    fingerprint: str | None = None
    """The SHA-256 of the manifest, which stands for the whole package."""
    altered: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Anything else that fails it, such as data that are not those that it was made from."""
    compared: int = 0
    """How many values were recomputed from the data."""
    differences: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not (self.altered or self.missing or self.added or self.problems or self.differences)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        kinds = {"Altered": self.altered, "Missing": self.missing, "Added": self.added}
        lines = [f"{kind}: {name}" for kind, names in kinds.items() for name in names]
        if not lines:
            lines.append(f"All {self.files} files match the manifest.")
        lines += [*self.problems, *(f"Differs: {text}" for text in self.differences[:MOST_SHOWN])]
        if self.differences:
            lines.append(f"{len(self.differences):,} of {self.compared:,} recomputed values differ.")
        elif self.compared:
            lines.append(f"All {self.compared:,} values recomputed from the data agree.")
        lines += [*self.notes, *([f"Fingerprint: {self.fingerprint}"] if self.fingerprint else [])]
        return "\n".join(map(printable, [*lines, "Verified." if self.passed else "NOT VERIFIED."]))


def verify(
    folder: PathLike, data: PathLike | Sequence[PathLike] = (), *, fingerprint: str | None = None
) -> Verification:
    """Check a package's files against its manifest and, given the data, its numbers against them.

    Parameters
    ----------
    data
        The data files, or folders that hold them. The package's plan is carried out on them again.
    fingerprint
        What the SHA-256 of the manifest should be, as learnt by another route than the package itself.
    """
    home = Path(folder).expanduser()
    places = [Path(path).expanduser() for path in ([data] if isinstance(data, str | os.PathLike) else data)]
    if absent := [path for path in (home, *places) if not os.path.exists(path)]:  # noqa: PTH110
        raise InputError(f"{str(absent[0])!r} does not exist.")
    if not os.path.lexists(home / MANIFEST):
        if all((home / name).exists() for name in (PLAN, RESULT)):
            return Verification(missing=[MANIFEST], problems=["Without it, no other file can be checked."])
        raise InputError(f"{str(home)!r} holds no {MANIFEST}. Give a folder that 'ccreport run' wrote.")
    try:
        manifest = read_manifest(home)
    except Damaged as damage:
        return Verification(altered=[MANIFEST], problems=[f"{damage} No other file can be checked."])
    found = _check_files(home, manifest)
    if fingerprint is not None and fingerprint.strip().lower() != found.fingerprint:
        found.problems.append("The fingerprint is not the one given, so this is another package.")
    if places:
        _recompute(home, manifest, places, found)
        found.notes += _other_version(manifest, found)
    else:
        found.notes.append("No number was recomputed, because the data were not given.")
    return found


def _check_files(folder: Path, manifest: Manifest) -> Verification:
    present = names_in(folder)
    states = {name: state_of(folder, name, expected) for name, expected in manifest.files.items()}
    states[MANIFEST] = "intact" if manifest.checksum == manifest.expected_checksum else "altered"
    added = [name for name in present if name not in states]
    clutter = clutter_among(folder, added)
    found = Verification(
        files=len(manifest.files),
        fingerprint=sha256(folder / MANIFEST),
        altered=[name for name, state in states.items() if state == "altered"],
        missing=[name for name, state in states.items() if state == "missing"],
        added=[name for name in added if name not in clutter],
    )
    if foreign := [name for name in manifest.files if not belongs(name)]:
        found.problems.append(f"The manifest lists {quoted(foreign)}, which ccreport puts in no package.")
    if clutter:
        found.notes.append(f"Left by a file manager or an editor, and not checked: {quoted(clutter)}.")
    if any(name.startswith("templates/") for name in manifest.files):
        found.notes.append("The package has its own templates, which can change what its report shows.")
    return found


def _other_version(manifest: Manifest, found: Verification) -> list[str]:
    then = manifest.versions.get("ccreport", VERSION)
    if then == VERSION:
        return []
    note = f"The package was made with ccreport {then}, and this is ccreport {VERSION}."
    if found.differences or not found.compared:
        note += (
            " Methods and checks change between versions, so this need not mean that the package was altered."
            f" To reproduce its numbers, install ccreport {then} in an environment of its own, and run"
            " 'ccreport verify' with the data there."
        )
    return [note]


def _recompute(folder: Path, manifest: Manifest, places: Sequence[Path], found: Verification) -> None:
    try:
        require_own(folder, manifest, [PLAN, RESULT, MODEL])
        plan = read_plan(folder / PLAN)
        confine(plan, folder, manifest)
        stored = load_result(folder / RESULT)
        # A column of scores is no model, and has no numbers of its own.
        model = load_model(folder / MODEL) if plan.model.score is None else None
    except InputError as error:
        found.problems.append(f"No number could be recomputed. {error}")
        return
    files = _data_files(plan, manifest, places)
    try:
        data = open_data(plan, files)
        for role, hashes in data_hashes(data).items():
            if list(hashes.values()) != list(manifest.data.get(role, {}).values()):
                recorded = manifest.data.get(role, {}).values()
                other = [name for name, digest in hashes.items() if digest not in recorded]
                found.problems.append(
                    f"{next(iter(other), files[role, 'file'].name)!r} is not the {role} data of this "
                    f"package: its "
                    "SHA-256 differs."
                )
        analysis = analyse(plan, folder, data)
        again = measure(plan, analysis)
    except InputError as error:
        found.problems.append(f"No number could be recomputed. {error}")
        return
    found.problems += [
        f"{file.name!r} is not the record of the score that this package was made with: its SHA-256 differs."
        for file in record_files(analysis)
        if sha256(file) not in stored.provenance.inputs.values()
    ]
    computed = {exhibit.key for exhibit in again.exhibits}
    if others := [exhibit.title for exhibit in stored.exhibits if exhibit.key not in computed]:
        found.notes.append(f"Not recomputed, because the plan does not make it: {quoted(others)}.")
    stored = msgspec.structs.replace(stored, exhibits=[e for e in stored.exhibits if e.key in computed])
    agreement = Agreement()
    agreement.compare(result_numbers(stored), result_numbers(again))
    if model is not None:
        agreement.compare(model_numbers(model.stored), model_numbers(analysis.whole))
    found.compared, found.differences = agreement.compared, agreement.differences
    for name, now in again.provenance.versions.items():
        if name != "ccreport" and (then := manifest.versions.get(name, now)) != now:
            found.notes.append(f"The package was made with {name} {then}, and this is {now}.")


def _data_files(plan: Plan, manifest: Manifest, places: Sequence[Path]) -> dict[tuple[str, str], Path]:
    """Each data set's file among those given: by its hash, else by its name, else by elimination."""
    given = [place for place in places if not place.is_dir()]
    chosen: dict[tuple[str, str], Path] = {}
    for (role, key), declared in plan.data_files.items():
        name, recorded = Path(declared).name, manifest.data.get(role, {})
        within = [place / role / name for place in places] + [place / name for place in places]
        candidates = [path for path in (*given, *within) if os.path.isfile(path)]  # noqa: PTH113
        same = [path for path in candidates if sha256(path) == recorded.get(name)]
        if matches := same or [path for path in candidates if path.name == name]:
            chosen[role, key] = matches[0]
        elif patterns := [path for path in within if any(path.parent.glob(name))]:
            chosen[role, key] = patterns[0]
    lacking = [place for place in plan.data_files if place not in chosen]
    spare = [path for path in given if path not in chosen.values()]
    if len(lacking) == len(spare) == 1:
        return chosen | {lacking[0]: spare[0]}
    if lacking:
        name = Path(plan.data_files[lacking[0]]).name
        raise InputError(f"The {lacking[0][0]} data, {name!r}, were not given. Add that file, or its folder.")
    if spare:
        raise InputError(f"The plan does not read {quoted(path.name for path in spare)}. Leave that out.")
    return chosen
