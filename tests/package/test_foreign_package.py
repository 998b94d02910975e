"""A package from someone else reaches nothing of its reviewer's."""

import shutil
import subprocess
import sys

import pytest
from PIL import Image

import ccreport as cc
from ccreport.package.manifest import read_manifest
from tests.package.test_verification import forge


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[report]", '[report]\nlogo = "../private.png"'),
        ("[report]", '[report]\nlogo = "link.png"'),
        ("[report]", '[report]\ntemplates = "../look"'),
        ('risk = "old"', 'file = "../model.json"'),
        ('risk = "old"', 'file = "~/model.json"'),
        ('"second.csv"', '"../data/second.csv"'),
    ],
)
def test_its_plan_cannot_leave_the_folder(package, made, tmp_path, monkeypatch, undrawn, old, new):
    monkeypatch.setenv("HOME", str(tmp_path))
    Image.new("RGB", (4, 4)).save(tmp_path / "private.png")
    (package / "link.png").symlink_to(tmp_path / "private.png")
    (tmp_path / "look").mkdir()
    (tmp_path / "look/custom.css").touch()
    shutil.copy(package / "model.json", tmp_path)
    (package / "~").mkdir()
    forge(package, "~/model.json", b"{}")
    forge(package, files=read_manifest(package).files | {"link.png": ""})
    forge(package, "plan.toml", (package / "plan.toml").read_text().replace(old, new).encode())
    with pytest.raises(cc.InputError, match=r"In the package's plan\.toml"):
        cc.run(package / "plan.toml", tmp_path / "again", data=made.data, r_check=False)
    assert cc.verify(package, made.data).compared == 0


def test_its_data_cannot_be_a_link(package, made, tmp_path):
    for file in made.data.iterdir():
        (package / file.name).symlink_to(file)
    with pytest.raises(cc.InputError, match="is a link"):
        cc.run(package / "plan.toml", tmp_path / "again", r_check=False)


@pytest.mark.parametrize("name", [".Rprofile", "ccreport.py", "tables/a.bat"])
def test_a_file_that_run_never_writes_fails_though_it_is_listed(package, name):
    forge(package, name, b"")
    assert name in cc.verify(package).problems[0]


def test_its_tables_hold_no_spreadsheet_formula(kit, run_plan, tmp_path):
    run_plan(kit.plan.replace("Old score", "=1+1"))
    tables = "".join(file.read_text() for file in (tmp_path / "out/tables").iterdir())
    assert "'=1+1" in tables
    assert not any(start + "=1+1" in tables for start in ("\n", ",", '"'))


@pytest.mark.r
def test_the_r_check_obeys_no_file_in_the_working_folder(tmp_path):
    (tmp_path / ".Renviron").write_text(f"R_PROFILE_USER={tmp_path}/profile.R\n")
    (tmp_path / "profile.R").write_text(f"file.create('{tmp_path}/ran')\n")
    code = "from ccreport.r import session; session.versions()"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert not (tmp_path / "ran").exists()
