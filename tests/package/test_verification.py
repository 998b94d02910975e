import hashlib
import json
import shutil

import msgspec
import pandas as pd
import pytest

import ccreport as cc
from ccreport.files import json_bytes
from ccreport.package.manifest import read_manifest


def forge(folder, name=None, content=None, **changes):
    """Change a file, and write a manifest to match, as anyone could."""
    manifest = read_manifest(folder)
    if name is not None:
        (folder / name).write_bytes(content)
        changes["files"] = manifest.files | {name: hashlib.sha256(content).hexdigest()}
    manifest = msgspec.structs.replace(manifest, **changes)
    manifest = msgspec.structs.replace(manifest, checksum=manifest.expected_checksum)
    (folder / "manifest.json").write_bytes(json_bytes(manifest))


def test_an_untouched_package_verifies_wherever_it_is(command, package, made):
    plain, with_data = command("verify", package), command("verify", package, "--data", made.data)
    assert (plain.exit_code, with_data.exit_code) == (0, 0)
    assert "No number was recomputed" in plain.output
    assert "recomputed from the data agree" in with_data.output


def test_one_changed_byte_in_any_file_is_named(package):
    for name in read_manifest(package).files:
        content = (package / name).read_bytes()
        (package / name).write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
        assert cc.verify(package).altered == [name]
        (package / name).write_bytes(content)


def test_altered_missing_and_added_files_are_all_named(command, package):
    (package / "report.pdf").write_text("x")
    (package / "figures" / "roc.svg").unlink()
    (package / "tables" / ".hidden\x1b[2J").write_text("x")
    ran = command("verify", package)
    assert ran.exit_code == 1
    assert ran.output.splitlines()[:3] == [
        "Altered: report.pdf",
        "Missing: figures/roc.svg",
        r"Added: tables/.hidden\x1b[2J",
    ]


@pytest.mark.parametrize(
    "edit", [lambda text: text.replace('"seed": 7', '"seed": 8'), lambda text: text[:99]]
)
def test_an_edited_or_damaged_manifest_is_named(package, edit):
    (package / "manifest.json").write_text(edit((package / "manifest.json").read_text()))
    assert cc.verify(package).altered == ["manifest.json"]


def test_a_lost_manifest_fails_and_another_folder_is_bad_input(command, package, made):
    (package / "manifest.json").unlink()
    assert cc.verify(package).missing == ["manifest.json"]
    assert command("verify", made.data).exit_code == 2


def test_a_later_format_asks_for_an_upgrade(package):
    forge(package, format=2)
    with pytest.raises(cc.InputError, match="Upgrade"):
        cc.verify(package)


@pytest.mark.parametrize(
    "name", ["../outside.txt", "tables/../../outside.txt", "{outside}", "..\\outside.txt"]
)
def test_a_manifest_cannot_name_a_file_outside(package, tmp_path, name):
    (outside := tmp_path / "outside.txt").write_bytes(b"")
    forge(
        package,
        files=read_manifest(package).files | {name.format(outside=outside): hashlib.sha256().hexdigest()},
    )
    assert cc.verify(package).altered == ["manifest.json"]


def test_links_are_not_followed_even_to_the_same_bytes(package, tmp_path, made):
    for name in ("figures", "result.json"):
        (package / name).symlink_to((package / name).rename(tmp_path / name))
    found = cc.verify(package, made.data)
    assert {"result.json", "figures/roc.svg"} < set(found.altered)
    assert (found.added, found.compared) == (["figures"], 0)


def test_the_plan_cannot_send_verify_to_a_model_outside(package, made):
    plan = (package / "plan.toml").read_text().replace('risk = "old"', f"file = '{made.folder}/model.json'")
    forge(package, "plan.toml", plan.encode())
    assert "not an ordinary file of this package" in cc.verify(package, made.data).problems[0]


def raise_auc(result):
    next(row for row in result["statistics"] if row["statistic"] == "auc")["estimate"] += 1e-5


@pytest.mark.parametrize(
    ("name", "edit", "named"),
    [
        ("result.json", raise_auc, "auc estimate"),
        ("result.json", lambda result: result["criteria"][0].update(outcome="fail"), "criterion 1"),
        ("result.json", lambda result: result["statistics"].pop(), "net_benefit (site=south)"),
        ("result.json", lambda result: result["curves"]["roc"][0]["y"].reverse(), "curves roc 1 y"),
        ("model.json", lambda model: model["coefficients"].reverse(), "model.json coefficients"),
    ],
)
def test_a_forgery_passes_the_hashes_but_not_the_data_or_the_fingerprint(package, made, name, edit, named):
    fingerprint, content = cc.verify(package).fingerprint, json.loads((package / name).read_text())
    edit(content)
    forge(package, name, json.dumps(content).encode())
    assert cc.verify(package).passed
    assert not cc.verify(package, fingerprint=fingerprint).passed
    found = cc.verify(package, made.data)
    assert not found.passed
    assert found.differences[0].startswith(named)


def test_other_data_are_told_from_renamed_data(package, made, tmp_path):
    first, renamed = made.data / "first.csv", shutil.copy(made.data / "second.csv", tmp_path / "renamed.csv")
    assert cc.verify(package, [renamed, first]).passed
    people = pd.read_csv(renamed)
    people.loc[0, "case"] ^= 1
    people.to_csv(renamed, index=False)
    found = cc.verify(package, [renamed, first])
    assert "SHA-256 differs" in found.problems[0]
    assert found.differences


def test_data_that_are_absent_or_idle_are_bad_input(package, made):
    with pytest.raises(cc.InputError, match=r"validation data, 'second\.csv', were not given"):
        cc.verify(package, made.data / "first.csv")
    with pytest.raises(cc.InputError, match=r"does not read 'plan\.toml'"):
        cc.verify(package, [made.data, made.home / "plan.toml"])


def test_what_a_file_manager_leaves_is_mentioned_and_verified(command, package):
    names = [".DS_Store", "figures/Thumbs.db", "Desktop.ini", "._report.pdf", "._tables"]
    for name in names:
        (package / name).write_text("x")
    ran = command("verify", package)
    assert ran.exit_code == 0
    assert all(name in ran.output for name in names)
    (package / "._nothing").write_text("x")
    (package / "tables/.DS_Store").symlink_to(package / "report.pdf")
    assert cc.verify(package).added == ["._nothing", "tables/.DS_Store"]


def test_a_difference_from_another_version_says_how_to_reproduce_it(package, made):
    forge(package, versions={"ccreport": "0.0.9"})
    same = repr(cc.verify(package, made.data))
    result = json.loads((package / "result.json").read_text())
    raise_auc(result)
    forge(package, "result.json", json.dumps(result).encode())
    different = repr(cc.verify(package, made.data))
    for said in (same, different):
        assert f"made with ccreport 0.0.9, and this is ccreport {cc.__version__}" in said
    assert ["install ccreport 0.0.9" in said for said in (same, different)] == [False, True]
    assert [said.splitlines()[-1] for said in (same, different)] == ["Verified.", "NOT VERIFIED."]
