"""A package's plan may be anyone's, so it reaches only the package's files and the data that are given."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from ccreport.errors import InputError
from ccreport.package.contents import PLAN
from ccreport.package.execution import locate
from ccreport.package.manifest import Manifest, is_plain_file, read_manifest
from ccreport.package.plan import Plan
from ccreport.package.plan_file import in_plan


def confine_if_packaged(path: Path, plan: Plan, data_folder: Path | None) -> None:
    folder = path.parent
    try:
        manifest = read_manifest(folder)
    except InputError:  # No package, or none that `verify` would pass.
        return
    if path.name.lower() != PLAN and path.name not in manifest.files:
        return
    with in_plan(f"the package's {path.name}"):
        confine(plan, folder, manifest)
        if data_folder is None:
            named = list(plan.data_files.values())
            matched = [Path(each).as_posix() for name in named for each in glob.glob(name, root_dir=folder)]  # noqa: PTH207
            for name in (*named, *matched):
                if os.path.lexists(folder / name) and not is_plain_file(folder, name):
                    raise InputError(f"{name!r} is a link. Name the folder of the data instead, with --data.")


def confine(plan: Plan, folder: Path, manifest: Manifest) -> None:
    """Refuse any path that `run` would not have written in a package's plan."""
    named = [plan.report.logo, *(model.file for model in (plan.model, *plan.compare))]
    require_own(folder, manifest, filter(None, named))
    if plan.report.templates not in (None, "templates"):
        raise InputError(f"{plan.report.templates!r} is not this package's own folder, 'templates'.")
    for (role, _), path in plan.data_files.items():
        name = locate(Path(), path).name
        if path not in (name, f"{role}/{name}"):
            raise InputError(
                f"A package names its data by file name alone, not as {path!r}. Give their folder "
                "with --data."
            )


def require_own(folder: Path, manifest: Manifest, names: Iterable[str]) -> None:
    for name in names:
        is_own = name in manifest.files and locate(folder, name) == folder / name  # Not so with '~'.
        if not (is_own and is_plain_file(folder, name)):
            raise InputError(f"{name!r} is not an ordinary file of this package.")
