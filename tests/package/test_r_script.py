"""The authority is R itself: the script exits with 0 only if its numbers are the package's."""

import gzip
import os
import subprocess

import numpy as np
import pandas as pd
import pytest

import ccreport as cc

pytestmark = pytest.mark.r


def rscript(folder, *data, **environment):
    # With no other library, so that only base R can be in use.
    bare = {"R_LIBS_SITE": os.devnull, "R_LIBS_USER": os.devnull, "R_LIBS": os.devnull, **environment}
    words = ["Rscript", "--no-environ", folder / "recompute.r", *data]
    return subprocess.run(
        words, cwd=folder, env=os.environ | bare, capture_output=True, text=True, check=False
    )


def assert_agrees(ran, *quantities):
    assert (ran.returncode, ran.stderr) == (0, ""), ran.stdout
    for quantity in ("AUC ", "Hosmer-Lemeshow", "Tail max-test", *quantities):
        assert any(line.startswith(quantity) and line.endswith("yes") for line in ran.stdout.splitlines())


def test_the_script_agrees_on_the_data_and_disagrees_on_others(made, tmp_path):
    assert_agrees(
        rscript(made.folder, made.data), "Coefficient of age", "Population intercept", "Difference in AUC"
    )
    people = pd.read_csv(made.data / "second.csv")
    people.loc[0, "case"] ^= 1
    people.to_csv(tmp_path / "changed.csv", index=False)
    ran = rscript(made.folder, made.data / "first.csv", tmp_path / "changed.csv")
    assert ran.returncode == 1
    assert "DISAGREE" in ran.stdout
    assert rscript(made.folder).returncode == 2


def packaged(tmp_path, data, model, more=""):
    role = "development" if "formula" in model else "validation"
    plan = f"format = 1\n[{role}]\n{data}\n[model]\n{model}\n[analysis]\n{more}"
    (tmp_path / "plan.toml").write_text(plan, encoding="utf-8")
    cc.run(tmp_path / "plan.toml", tmp_path / "out", r_check=False)
    return tmp_path / "out"


def test_a_spreadsheets_file_with_names_that_look_like_code(kit, tmp_path, undrawn):
    name, level = 'âge"); file.create("ran"); ("', "é\"); file.create('ran') # \\"
    people = kit.draw(3).rename(columns={"age": name})
    people["case"] = people["case"].map({0: "Well", 1: "Ill"})
    people["smoker"] = people["smoker"].map({"yes": level, "no": "None"})
    people.loc[:9, name], people.loc[10:19, "site"], people.loc[20:22, "site"] = 999, None, " NORTH"
    text = "A title\r\n\r\n" + people.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    (tmp_path / "d.csv").write_bytes(text.encode("cp1252"))
    data = 'file = "d.csv"\nencoding = "cp1252"\nmissing = 999\ncase_value = "Ill"\n'
    data += 'design = "weighted"\nweights = "w"\nstrata = "case"'
    folder = packaged(
        tmp_path, data, f"formula = 'case ~ ns(`{name}`, 3) + smoker'", 'by = ["site", "smoker"]'
    )
    assert_agrees(rscript(folder, tmp_path, LC_ALL="C"))
    assert not (folder / "ran").exists()


@pytest.mark.parametrize("formula", ["cbind(case, n - case) ~ decade + smoker", "case ~ decade + smoker"])
def test_counts_and_a_prevalence_by_stratum(kit, tmp_path, undrawn, formula):
    people = kit.draw(4).assign(decade=lambda people: people["age"] // 5)
    by_row = "cbind" not in formula
    groups = people.groupby(["decade", "smoker", "site", *["case"] * by_row])["case"]
    (groups.agg(n="size") if by_row else groups.agg(n="size", case="sum")).to_csv(tmp_path / "d.csv.gz")
    data = 'file = "d.csv.gz"\ndesign = "case_control"\nstrata = "site"\n' + 'counts = "n"\n' * by_row
    data += "prevalence = { north = 0.02, south = 0.05 }\nshares = { north = 1, south = 2 }"
    assert_agrees(rscript(packaged(tmp_path, data, f'formula = "{formula}"'), tmp_path))


def test_a_saved_model_of_allele_pairs_with_missing_calls(kit, tmp_path, undrawn):
    generator = np.random.default_rng(5)
    first, second = (
        kit.draw(seed).assign(
            rs1=generator.choice(["AA", "AG", "GG", "--"], 400, p=[0.45, 0.38, 0.1, 0.07]),
            rs2=generator.choice([0, 1, 2, np.nan], 400, p=[0.45, 0.38, 0.1, 0.07]),
        )
        for seed in (5, 6)
    )
    cc.fit("case ~ age + rs1 + rs2", first, design=cc.Cohort(), genotypes="rs*").save(tmp_path / "m.json")
    second.to_csv(tmp_path / "d.tsv", index=False, sep="\t")
    assert_agrees(
        rscript(packaged(tmp_path, 'file = "d.tsv"\ndesign = "cohort"', 'file = "m.json"'), tmp_path)
    )


def test_a_format_that_base_r_lacks_asks_for_a_csv_copy(kit, tmp_path, undrawn):
    people = kit.draw(7).replace({"north": "Co\u0302te"})  # An accent in parts, as macOS writes it.
    people.to_parquet(tmp_path / "d.parquet")
    people.to_csv(tmp_path / "copy.csv", index=False)
    folder = packaged(
        tmp_path, 'file = "d.parquet"\ndesign = "cohort"\noutcome = "case"', 'risk = "old"', 'by = "site"'
    )
    refused = rscript(folder, tmp_path)
    assert refused.returncode == 2
    assert "as CSV" in refused.stderr
    assert_agrees(rscript(folder, tmp_path / "copy.csv"))


def test_an_rds_file_is_opened_only_on_trust(made, tmp_path):
    first, second = made.data / "first.csv", tmp_path / "second.rds"
    save = f"saveRDS(read.csv('{made.data}/second.csv'), '{second}')"
    subprocess.run(["Rscript", "-e", save], check=True)
    refused = rscript(made.folder, first, second)
    assert (refused.returncode, "add --trust-rds" in refused.stderr) == (2, True)
    assert rscript(made.folder, "--trust-rds", first, second).returncode == 0


@pytest.mark.parametrize(
    ("file", "encoding"), [("d.csv.gz", "latin-1"), ("d.csv", "utf-8-sig"), ("d.csv", "utf-16-le")]
)
def test_text_is_read_as_ccreport_read_it_in_any_locale(kit, tmp_path, undrawn, monkeypatch, file, encoding):
    rows = kit.draw(8).replace({"north": "C\u00f4te"}).to_csv(index=False, sep=";", lineterminator="\r\n")
    content = (rows if encoding == "utf-8-sig" else f"Anna's export\r\n\r\n{rows}").encode(encoding)
    (tmp_path / file).write_bytes(gzip.compress(content) if file.endswith(".gz") else content)
    data = f'file = "{file}"\nencoding = "{encoding}"\ndesign = "cohort"\noutcome = "case"'
    folder = packaged(tmp_path, data, 'risk = "old"', 'by = "site"')
    monkeypatch.setenv("LC_ALL", "C")
    assert_agrees(rscript(folder, tmp_path))


def test_follow_up_is_read_from_the_file(kit, tmp_path, undrawn):
    people, generator = kit.draw(3), np.random.default_rng(3)
    people["exit"] = people["age"] + generator.exponential(6, len(people))
    people["end"] = np.where(people["case"], "relapse", generator.choice(["lost", "death"], len(people)))
    people.to_csv(tmp_path / "d.csv", index=False)
    data = 'file = "d.csv"\ncase_value = "relapse"\ncensored_value = "lost"\ncensoring_by = "site"\n'
    data += 'horizon = 5\ndesign = "cohort"'
    folder = packaged(tmp_path, data, 'formula = "Surv(age, exit, end) ~ smoker + age"')
    ran = rscript(folder, tmp_path)
    assert (ran.returncode, ran.stderr) == (0, ""), ran.stdout
    assert "Coefficient of age" in ran.stdout
    people.loc[(people["end"] == "lost").idxmax(), "end"] = "death"
    people.to_csv(tmp_path / "d.csv", index=False)
    assert rscript(folder, tmp_path).returncode == 1


def test_the_script_finds_the_clusters_without_listing_them(kit, tmp_path, undrawn):
    people = kit.draw(3)
    people["patient"] = [f"MRN-{row // 3}" for row in range(len(people))]
    people.to_csv(tmp_path / "d.csv", index=False)
    data = 'file = "d.csv"\ndesign = "cohort"\nclusters = "patient"'
    folder = packaged(tmp_path, data, 'formula = "case ~ age + smoker"')
    ran = rscript(folder, tmp_path)
    assert (ran.returncode, ran.stderr) == (0, ""), ran.stdout
    assert any(line.startswith("AUC ") and line.endswith("yes") for line in ran.stdout.splitlines())
    assert not any(b"MRN-" in path.read_bytes() for path in folder.rglob("*") if path.is_file())
