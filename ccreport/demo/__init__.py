"""The demonstrations: real data for the main job, and a simulated polygenic study."""

from pathlib import Path

from ccreport.api.result import Result
from ccreport.demo import polygenic as simulated
from ccreport.demo import wilms


def run_demo(folder: Path, *, polygenic: bool, r_check: bool) -> tuple[Result, list[Path]]:
    model, result = (simulated if polygenic else wilms).analyse(r_check)
    written = [folder / name for name in ("report.pdf", "report.html", "result.json")]
    result.save(*written)
    model.save(folder / "model.json")
    return result, [*written, folder / "model.json"]
