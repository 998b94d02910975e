import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from PIL import Image
from pypdf import PdfReader

import ccreport as cc
from ccreport import formatting
from ccreport.package.folder import write_folder
from ccreport.package.manifest import manifest_bytes
from ccreport.package.plan_file import read_plan
from ccreport.report.sections.summary import KEY_FIGURES
from ccreport.stats.catalogue import CATALOGUE


def contents(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_the_manifest_lists_every_file_with_its_hash(made):
    found, manifest = contents(made.folder), json.loads((made.folder / "manifest.json").read_text())
    del found["manifest.json"]
    assert manifest["files"] == {name: hashlib.sha256(content).hexdigest() for name, content in found.items()}
    assert {"report.pdf", "report.html", "result.json", "model.json", "plan.toml", "recompute.r"} < set(found)
    assert {"figures/calibration.svg", "tables/criteria.csv", "comparators/model_1.json"} < set(found)
    assert all(re.fullmatch(r"[a-z0-9_/]+\.[a-z]+", name) for name in found)
    assert (manifest["format"], manifest["seed"], manifest["created"]) == (1, 7, "2023-11-14T22:13:20Z")
    digest = hashlib.sha256((made.data / "second.csv").read_bytes()).hexdigest()
    assert manifest["data"]["validation"] == {"second.csv": digest}


def test_no_file_holds_a_persons_row_or_a_path_of_this_machine(made):
    people = pd.concat(pd.read_csv(path) for path in made.data.iterdir())
    ages = set(people["age"].astype(str)) - {
        str(age) for age in people.groupby(people["id"].str[7])["age"].agg(["min", "max"]).to_numpy().ravel()
    }
    for name, content in contents(made.folder).items():
        text = content.decode(errors="replace")
        assert not re.search(f"PATIENT|alice|{re.escape(str(made.home))}", text), name
        # The model keeps each variable's range. A figure's coordinates can equal an age by chance.
        assert name.endswith(("svg", "html")) or not ages & set(re.findall(r"\d+\.\d{4,}", text)), name


def test_page_one_shows_the_numbers_of_result_json(made):
    result = cc.load_result(made.folder / "result.json")
    page = "".join(PdfReader(made.folder / "report.pdf").pages[0].extract_text().split())
    rows = [row for key in KEY_FIGURES for row in result.find(key)]
    assert len(rows) >= 8
    for row in rows:
        shown = formatting.interval(row.estimate, row.lower, row.upper, CATALOGUE[row.statistic].unit)
        assert shown.replace(" ", "") in page, row.statistic
    assert result.criteria[0].criterion.replace(" ", "") in page


def test_another_process_in_another_folder_writes_the_same_bytes(made, kit, tmp_path):
    kit.lay_out(tmp_path / "elsewhere")
    environment = os.environ | {"SOURCE_DATE_EPOCH": "1700000000", "PYTHONHASHSEED": "3", "TZ": "Asia/Tokyo"}
    words = [sys.executable, "-m", "ccreport", "run", "elsewhere/plan.toml", "-o", "again", "--no-r-check"]
    subprocess.run(words, cwd=tmp_path, env=environment, check=True, capture_output=True)
    first, second = contents(made.folder), contents(tmp_path / "again")
    assert [name for name in first | second if first.get(name) != second.get(name)] == []


def test_the_packages_own_plan_runs_again_once_its_inputs_are_gone(made, kit, tmp_path, undrawn):
    home = tmp_path / "home"
    kit.lay_out(home)
    shutil.copy(made.folder / "model.json", home / "Saved Model.json")
    Image.new("RGB", (8, 8)).save(home / "Logo.JPEG")
    (home / "Look").mkdir()
    (home / "Look" / "custom.css").write_text("h1 { color: navy }")
    (home / "plan.toml").write_text(
        f"""format = 1
        report = {{ logo = '{home / "Logo.JPEG"}', templates = '{home / "Look"}' }}
        validation = {{ file = '{home / "data" / "second.csv"}', design = "cohort" }}
        model = {{ file = '{home / "Saved Model.json"}' }}
        compare = [{{ name = "Itself", file = "Saved Model.json" }}]"""
    )
    first = cc.run(home / "plan.toml", tmp_path / "first", r_check=False)
    assert not any(str(home).encode() in content for content in contents(tmp_path / "first").values())
    shutil.rmtree(home)
    second = cc.run(tmp_path / "first" / "plan.toml", tmp_path / "second", data=made.data, r_check=False)
    assert (second.statistics, second.document) == (first.statistics, first.document)
    assert (tmp_path / "second" / "templates" / "custom.css").read_text() == "h1 { color: navy }"


def test_data_files_of_one_name_stay_apart(kit, tmp_path, undrawn):
    plan = kit.lay_out(tmp_path, kit.plan.replace("data/second.csv", "later/first.csv"))
    (tmp_path / "later").mkdir()
    later = (tmp_path / "data" / "second.csv").rename(tmp_path / "later" / "first.csv")
    cc.run(plan, tmp_path / "out", r_check=False)
    found = cc.verify(tmp_path / "out", [later, tmp_path / "data" / "first.csv"])
    assert found.passed
    assert found.compared > 1000


def test_a_second_run_drops_its_own_stale_files_and_keeps_the_users(command, kit, package, tmp_path, undrawn):
    (package / "tables" / "mine.csv").write_text("kept")
    (package / "figures" / "subgroups.svg").write_text("edited, so no longer the package's")
    plan = kit.lay_out(tmp_path, kit.plan.replace('by = "site"', ""))
    ran = command("run", plan, "-o", package, "--no-r-check")
    assert "tables/mine.csv" in ran.output
    assert not (package / "tables" / "subgroups.csv").exists()
    found = cc.verify(package)
    assert (found.added, found.altered, found.missing) == (
        ["figures/subgroups.svg", "tables/mine.csv"],
        [],
        [],
    )


def test_a_signed_report_is_not_overwritten(made, package):
    (package / "report.pdf").write_bytes(b"signed")
    before = contents(package)
    with pytest.raises(cc.InputError, match=r"'report\.pdf', changed since"):
        cc.run(made.home / "plan.toml", package, r_check=False)
    assert contents(package) == before


def test_inputs_are_never_overwritten_or_packed(made, package, kit, tmp_path):
    before = contents(package)
    with pytest.raises(cc.InputError, match=r"'plan\.toml', which is an input"):
        cc.run(package / "plan.toml", package, data=made.data)
    assert contents(package) == before
    with pytest.raises(cc.InputError, match="nobody's data"):
        cc.run(kit.lay_out(tmp_path / "home"), tmp_path / "home" / "data")


def test_nothing_is_written_through_a_link(made, tmp_path, undrawn):
    for name in ("out", "other"):
        (tmp_path / name).mkdir()
    (tmp_path / "out" / "tables").symlink_to(tmp_path / "other")
    with pytest.raises(cc.InputError, match="'tables'"):
        cc.run(made.home / "plan.toml", tmp_path / "out", r_check=False)
    assert not contents(tmp_path / "other")


@pytest.fixture
def replacement(made):
    files = {"report.pdf": b"new", "extra/a.csv": b"new", "tables/criteria.csv": b"new"}
    return files | {"manifest.json": manifest_bytes(files, made.result.provenance, {}, {})}


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize(
    ("step", "from_last"), [("write_bytes", 2), ("rename", 0), ("rename", 3), ("rename", 20)]
)
def test_a_failure_at_any_step_leaves_the_earlier_package_whole(
    package, replacement, monkeypatch, failure, step, from_last
):
    before, real = sorted(package.rglob("*")), getattr(Path, step)
    steps = len(replacement) + len(contents(package)) * (step == "rename")
    calls = iter(range(steps - 1, -1000, -1))

    def failing(*arguments):
        if next(calls) == from_last:
            raise failure
        return real(*arguments)

    monkeypatch.setattr(Path, step, failing)
    with pytest.raises((cc.InputError, KeyboardInterrupt)):
        write_folder(package, replacement, [])
    assert sorted(package.rglob("*")) == before
    assert cc.verify(package).passed


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_during_the_swap_undoes_it(package, replacement, monkeypatch, request, stop):
    seen = []
    inherited = signal.signal(stop, lambda *_: seen.append(contents(package)))
    request.addfinalizer(lambda: signal.signal(stop, inherited))
    before, real = contents(package), Path.rename
    monkeypatch.setattr(Path, "rename", lambda *paths: (signal.raise_signal(stop), real(*paths)))
    with pytest.raises(KeyboardInterrupt):
        write_folder(package, replacement, [])
    # By default the signal ends the process, so the package must be whole by the time that it is delivered.
    assert seen[0] == before


@pytest.mark.parametrize("name", ["package", "new"])
def test_runs_to_one_folder_leave_one_whole_package(made, package, monkeypatch, name):
    folder, real = package.with_name(name), Path.rename
    monkeypatch.setattr(Path, "rename", lambda *paths: (time.sleep(0.002), real(*paths)))

    def write(number):
        files = {"report.pdf": bytes([number]), f"tables/{number}.csv": b""}
        write_folder(
            folder, files | {"manifest.json": manifest_bytes(files, made.result.provenance, {}, {})}, []
        )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    assert cc.verify(folder).passed
    assert not list(package.parent.rglob("*.part"))


def test_a_run_that_was_killed_or_a_protected_file_stops_the_next(package, replacement, monkeypatch):
    (package / "report.pdf").chmod(0o444)
    with pytest.raises(cc.InputError, match="read-only"):
        write_folder(package, replacement, [])
    monkeypatch.setattr("ccreport.package.folder.LONGEST_WAIT_SECONDS", 0)
    (package / ".ccreport.part").mkdir()
    with pytest.raises(cc.InputError, match="Another run is writing"):
        write_folder(package, replacement, [])


@pytest.mark.parametrize(
    ("line", "option", "status"),
    [("r_check = true", [], 1), ("", [], 0), ("r_check = true", ["--no-r-check"], 0)],
)
def test_only_a_plan_that_asks_for_r_fails_without_it(
    command, kit, tmp_path, monkeypatch, undrawn, line, option, status
):
    monkeypatch.setattr(
        "ccreport.r.check.recomputation.availability", lambda: SimpleNamespace(usable=False, reason="No R.")
    )
    plan = kit.lay_out(tmp_path, kit.plan.replace("seed = 7", line))
    ran = command("run", plan, "-o", tmp_path / "out", *option)
    assert (ran.exit_code, "r_check = true, but" in ran.output) == (status, bool(status))
    assert cc.verify(tmp_path / "out").passed


def test_init_writes_a_plan_that_does_not_ask_for_r(command, made, tmp_path):
    command("init", made.data / "first.csv", "--cohort", "-o", tmp_path / "plan.toml")
    assert read_plan(tmp_path / "plan.toml").analysis.r_check is None


def test_help_imports_nothing_heavy():
    code = "import sys, ccreport.cli; sys.exit(bool({'numpy', 'pandas', 'msgspec'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
