"""The names of a package's files, and of those that turn up beside them."""

import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from ccreport.package.manifest import MANIFEST, is_plain_file

PLAN, RESULT, MODEL, SCRIPT, GUIDE = "plan.toml", "result.json", "model.json", "recompute.r", "readme.txt"
ALWAYS = ("report.pdf", "report.html", PLAN, RESULT, MODEL, SCRIPT, GUIDE, MANIFEST)
_SOMETIMES = re.compile(
    r"tables/[^/]+\.csv|figures/[^/]+\.svg|comparators/[^/]+\.json|templates/[^/]+\.(html|css)|logo\.(png|jpg)"
)
_CLUTTER = re.compile(
    r"\.DS_Store|\.localized|Icon\r|(eh)?thumbs\.db|desktop\.ini|\.directory|\.~lock\..+#", re.IGNORECASE
)
_SIDECAR = re.compile(r"\._(.+)|(.+):Zone\.Identifier")
"""Another file's attributes, which macOS and Windows keep so on a foreign disk or in an archive."""


def belongs(name: str) -> bool:
    """Whether `run` writes such a file. Others, such as .Rprofile, can make a program run them."""
    return name in ALWAYS or bool(_SOMETIMES.fullmatch(name))


def clutter_among(folder: Path, names: Iterable[str]) -> list[str]:
    """Those files that come of merely browsing, opening or copying a package."""

    def is_clutter(path: PurePosixPath) -> bool:
        if sidecar := _SIDECAR.fullmatch(path.name):
            return os.path.lexists(folder / path.parent / (sidecar[1] or sidecar[2]))
        return bool(_CLUTTER.fullmatch(path.name))

    return [name for name in names if is_clutter(PurePosixPath(name)) and is_plain_file(folder, name)]
