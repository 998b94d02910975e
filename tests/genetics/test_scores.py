import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from click.testing import CliRunner

import ccreport as cc
from ccreport.cli import main
from ccreport.logistic import logit

HEAD = "###PGS CATALOG SCORING FILE\n#pgs_id=PGS999999\n#trait_reported=Gout\n#genome_build=GRCh37\n"
needs_plink2 = pytest.mark.skipif(not shutil.which("plink2"), reason="needs plink2")


class Study:
    """Copies of A at A/G variants, and a score whose effect allele is G at every third."""

    def __init__(self, folder, people=203, variants=41):
        generator = np.random.default_rng(1)
        self.folder, self.ids = folder, np.array([f"{number:04}" for number in range(people)])
        self.calls = generator.binomial(2, generator.uniform(0.2, 0.8, variants), (people, variants)) * 1.0
        self.calls[generator.random(self.calls.shape) < 0.03] = np.nan
        self.swapped = np.arange(variants) % 3 == 0
        self.weights = pd.DataFrame(
            {
                "rsID": [f"rs{number}" for number in range(variants)],
                "chr_name": 1,
                "chr_position": 1000 + 10 * np.arange(variants),
                "effect_allele": np.where(self.swapped, "G", "A"),
                "other_allele": np.where(self.swapped, "A", "G"),
                "effect_weight": generator.normal(0, 0.2, variants),
            }
        )
        self.dosages = np.where(self.swapped, 2 - self.calls, self.calls)

    def bed(self, name="all", people=slice(None), variants=slice(None), **changes):
        size = len(self.weights)
        about = {"sid": self.weights["rsID"], "bp_position": self.weights["chr_position"]}
        about |= {"chromosome": ["1"] * size, "allele_1": ["A"] * size, "allele_2": ["G"] * size, **changes}
        about = {key: np.array(list(values))[variants] for key, values in about.items()}
        path = self.folder / f"{name}.bed"
        to_bed(path, self.calls[people, variants].copy(), {**about, "iid": self.ids[people]})
        return path

    def file(self, weights=None):
        path = self.folder / "weights.txt"
        path.write_text(HEAD + (self.weights if weights is None else weights).to_csv(sep="\t", index=False))
        return path

    def expected(self, variants=slice(None), dosages=None):
        dosages = self.dosages if dosages is None else dosages
        filled = np.where(np.isnan(dosages), np.nanmean(dosages, axis=0), dosages)
        return pytest.approx(filled[:, variants] @ self.weights["effect_weight"].to_numpy()[variants])

    def phenotypes(self):
        frame = pd.DataFrame({"IID": [*self.ids[6:], "x1", "x2"]})[::-1]
        frame.assign(case=np.arange(len(frame)) % 2).to_csv(self.folder / "pheno.txt", sep=" ", index=False)
        return self.folder / "pheno.txt"


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


def plink2(folder, command):
    subprocess.run(["plink2", "--threads", "1", "--memory", "640", *command.split()], cwd=folder, check=True)


def plink2_scores(folder, fileset):
    plink2(folder, f"{fileset} --score plain.txt 1 2 3 cols=scoresums --out theirs")
    return pytest.approx(pd.read_csv(folder / "theirs.sscore", sep="\t")["SCORE1_SUM"], rel=5e-6, abs=1e-12)


@needs_plink2
@pytest.mark.parametrize(("kind", "people"), [("bed", 203), ("bed", 4301), ("pgen", 203)])
def test_scores_are_those_of_plink2(kind, people, tmp_path):
    dosages, flag = (
        ("dosage-freq=0.5 --make-pgen", "--pfile") if kind == "pgen" else ("--make-bed", "--bfile")
    )
    plink2(tmp_path, f"--dummy {people} 301 0.05 acgt {dosages} --seed 1 --out g")
    if kind == "pgen":
        variants = pd.read_csv(tmp_path / "g.pvar", sep="\t")
    else:
        variants = pd.read_csv(tmp_path / "g.bim", sep="\t", names=["CHROM", "ID", "CM", "POS", "ALT", "REF"])
    generator = np.random.default_rng(0)
    effect = np.where(generator.random(301) < 0.5, variants["REF"], variants["ALT"])
    weights = pd.DataFrame({"ID": variants["ID"], "A1": effect, "BETA": generator.normal(size=301)})
    weights = weights.sample(250, random_state=0)
    weights.to_csv(tmp_path / "plain.txt", sep=" ", index=False, header=False)
    assert cc.score(tmp_path / f"g.{kind}", weights)["score"].to_numpy() == plink2_scores(
        tmp_path, f"{flag} g"
    )


@needs_plink2
@pytest.mark.parametrize("allele", ["A", "C", "G"])
def test_each_allele_of_a_multiallelic_variant_is_counted_and_the_suggested_conversion_works(
    allele, tmp_path
):
    calls = ["0/0", "0/1", "1/2", "2/2", "0/2", "./.", "0/2"]
    (tmp_path / "g.vcf").write_text(
        "##fileformat=VCFv4.2\n#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c d e f g\n".replace(
            " ", "\t"
        )
        + "\t".join(["1", "5", "rs1", "A", "C,G", ".", ".", ".", "GT", *calls])
        + "\n"
    )
    weights = {"rsID": ["rs1"], "effect_allele": [allele], "effect_weight": [1]}
    with pytest.raises(cc.InputError, match="plink2 --vcf") as refusal:
        cc.score(tmp_path / "g.vcf", weights)
    plink2(tmp_path, str(refusal.value).partition("plink2 ")[2])
    copies = [call.count(str("ACG".index(allele))) for call in calls]
    copies[5] = sum(copies) / 6
    assert cc.score(tmp_path / "g.pgen", weights)["score"].tolist() == pytest.approx(copies)


def test_files_by_chromosome_add_up_and_must_hold_the_same_people(study):
    study.bed("chr1", variants=slice(20)), study.bed("chr2", variants=slice(20, None))
    scores = cc.score(study.folder / "chr*.bed", study.file())
    assert (scores["IID"].tolist(), scores["score"].to_numpy()) == (list(study.ids), study.expected())
    study.bed("chr2", slice(None, None, -1), slice(20, None))
    with pytest.raises(cc.InputError, match="same people in the same order"):
        cc.score(study.folder / "chr*.bed", study.file())


def test_dominant_and_recessive_weights_take_the_mean_of_the_recoded_dosage(study):
    kind = np.arange(41) % 4
    weights = study.weights.assign(is_dominant=kind == 1, is_recessive=kind == 2)
    recoded = np.select([kind == 1, kind == 2], [np.sign(study.dosages), study.dosages // 2], study.dosages)
    assert cc.score(study.bed(), study.file(weights))["score"].to_numpy() == study.expected(dosages=recoded)


def test_each_variant_is_counted_and_the_opposite_strand_rules_out_the_ambiguous(study):
    study.weights.loc[1, "other_allele"] = "T"
    first, second = ["A"] * 41, ["G", "T", "C", *["G"] * 38]
    scores = cc.score(study.bed(variants=slice(40), allele_2=second), study.file())
    record = scores.attrs["score"]
    assert (record.matched, record.flipped, record.ambiguous, record.absent) == (38, 0, 1, 2)
    assert scores["score"].to_numpy() == study.expected([0, 1, *range(3, 40)])
    first[3:5], second[3:5] = "TT", "CC"
    scores = cc.score(study.bed(variants=slice(40), allele_1=first, allele_2=second), study.file())
    assert scores["score"].to_numpy() == study.expected([0, *range(3, 40)])
    listing = scores.attrs["variants"]()[:5]
    assert listing["status"].tolist() == ["matched", "ambiguous", "absent", "flipped", "flipped"]
    assert listing["used"].tolist() == [True, False, False, True, True]


def test_too_few_variants_stop_a_score_unless_the_limit_is_lowered(study):
    bed = study.bed(variants=slice(30))
    with pytest.raises(cc.InputError, match=r"Only 30 of the 41 .* 75% are needed"):
        cc.score(bed, study.file())
    assert cc.score(bed, study.file(), min_matched=0.7)["score"].to_numpy() == study.expected(slice(30))
    with pytest.raises(cc.InputError, match="from 0 to 1"):
        cc.score(bed, study.file(), min_matched=70)


def test_the_build_is_that_whose_positions_match_and_another_is_refused(study):
    moved = study.weights["chr_position"] + 5005
    bed = study.bed(sid=["."] * 41, bp_position=moved, chromosome=["chr1"] * 41)
    with pytest.raises(cc.InputError, match=r"another genome build.*GRCh37"):
        cc.score(bed, study.file(), min_matched=0)
    harmonised = study.weights.assign(hm_chr=1, hm_pos=moved).rename(
        columns={"other_allele": "hm_inferOtherAllele"}
    )
    assert cc.score(bed, study.file(harmonised))["score"].to_numpy() == study.expected()
    # Here each position is that of the next variant, so only the identifiers can be trusted.
    scores = cc.score(study.bed(variants=slice(40), bp_position=moved - 4995), study.file())
    assert scores["score"].to_numpy() == study.expected(slice(40))


def test_a_variant_in_two_files_or_two_rows_is_never_counted_twice(study):
    with pytest.raises(cc.InputError, match="several variants of the genotypes fit: 41"):
        cc.score([study.bed("a"), study.bed("b")], study.file())
    with pytest.raises(cc.InputError, match="'rs0' more than once"):
        cc.score(study.bed(), pd.concat([study.weights, study.weights[:1]]))


def test_a_calibrated_model_keeps_its_means_so_that_a_risk_does_not_depend_on_the_others(study):
    bed = study.bed()
    cc.load_model(study.file()).calibrate(prevalence=0.1, population=bed).save(study.folder / "model.json")
    model = cc.load_model(study.folder / "model.json")
    risks = model.predict(bed)["risk"].to_numpy()
    assert list(model.coefficients.index) == ["(Intercept)", "score"]
    assert logit(risks) - model.population_intercept == study.expected()
    assert risks.mean() == pytest.approx(0.1)
    at = int(np.isnan(study.calls).sum(axis=1).argmax())
    assert model.predict(study.bed("one", [at], slice(None)))["risk"][0] == pytest.approx(risks[at])
    lacking = study.dosages.copy()
    lacking[:, 40] = np.nanmean(lacking[:, 40])
    fewer = model.predict(study.bed("fewer", variants=slice(40)))["risk"].to_numpy()
    assert logit(fewer) - model.population_intercept == study.expected(dosages=lacking)
    with pytest.raises(cc.InputError, match="5 calls or more"):
        cc.load_model(study.file()).calibrate(prevalence=0.1, population=study.bed("four", slice(4)))


def test_the_report_names_a_score_that_an_earlier_command_wrote(study):
    scores, result = study.folder / "scores.csv", study.folder / "result.json"
    run = CliRunner().invoke(
        main, ["score", str(study.bed()), "--model", str(study.file()), "-o", str(scores)]
    )
    assert "matched: 41" in run.output
    assert len(pd.read_csv(study.folder / "scores.variants.csv")) == 41
    validate = ["validate", str(scores), "--join", str(study.phenotypes()), "--formula", "case ~ score"]
    validate += ["--cohort", "--statistics", "auc", "--no-r-check", "-o", str(result)]
    output = CliRunner().invoke(main, validate).output
    assert "PGS999999, for Gout, on build GRCh37" in " ".join(output.split())
    study_summary = json.loads(result.read_text())["study"]
    assert (study_summary["rows_supplied"], study_summary["cases"] + study_summary["controls"]) == (205, 197)
    scores.write_text(scores.read_text() + "new,1\n")
    assert "has changed since" in CliRunner().invoke(main, validate).output


def test_a_package_hashes_the_record_of_its_score(study):
    scores, plan, package = (study.folder / name for name in ("scores.csv", "plan.toml", "package"))
    CliRunner().invoke(main, ["score", str(study.bed()), "--model", str(study.file()), "-o", str(scores)])
    study.phenotypes()
    plan.write_text(
        'format = 2\n[validation]\nfile = "scores.csv"\njoin = "pheno.txt"\noutcome = "case"\n'
        'design = "cohort"\n[model]\nscore = "score"\n[analysis]\nstatistics = "auc"\nr_check = false\n'
    )
    assert "scores.score.json" in cc.run(plan, package).provenance.inputs
    assert cc.verify(package, data=study.folder)
    record = study.folder / "scores.score.json"
    record.write_text(record.read_text().replace("Gout", "Asthma"))
    assert "'scores.score.json' is not the record" in repr(cc.verify(package, data=study.folder))
    record.unlink()
    assert "Not recomputed" in repr(cc.verify(package, data=study.folder))


def test_a_plan_scores_and_joins_and_its_package_is_verified(study):
    study.bed("chr1", variants=slice(20)), study.bed("chr2", variants=slice(20, 30)), study.file()
    phenotypes, plan, package = study.phenotypes(), study.folder / "plan.toml", study.folder / "package"
    plan.write_text(
        'format = 2\n[validation]\nfile = "chr*.bed"\njoin = "./pheno.txt"\n'
        'outcome = "case"\ndesign = "cohort"\n'
        '[model]\nfile = "weights.txt"\nmin_matched = 0.7\n[analysis]\nstatistics = "auc"\nr_check = false\n'
    )
    cc.run(plan, package)
    assert pd.read_csv(package / "tables" / "score_variants.csv")["used"].sum() == 30
    assert "rs17" not in (package / "report.html").read_text()
    assert cc.verify(package, data=study.folder)
    phenotypes.write_text(phenotypes.read_text().replace("x1", "x3"))
    assert "SHA-256 differs" in repr(cc.verify(package, data=study.folder))
    own = package / "plan.toml"
    own.write_text(own.read_text().replace('"pheno.txt"', '"../pheno.txt"'))
    with pytest.raises(cc.InputError, match="by file name alone"):
        cc.run(own, study.folder / "again", data=study.folder)


@pytest.mark.parametrize(
    ("weights", "data"), [("by_rsid", "raw"), ("by_rsid", "bed"), ("by_position", "bed")]
)
def test_harmonised_columns_give_the_other_allele_and_the_position(weights, data):
    folder = Path(__file__).parents[2] / "fixtures" / "harmonised"
    model, design = cc.load_model(folder / f"{weights}.txt"), cc.CaseControl()
    result = cc.validate(model, folder / f"data.{data}", outcome="PHENOTYPE", design=design, statistics="auc")
    assert result["auc"].estimate == pytest.approx(0.50728569993)


@pytest.mark.r
def test_r_recomputes_a_package_from_the_scores_and_the_joined_file(study):
    study.bed(), study.file(), study.phenotypes()
    (plan := study.folder / "plan.toml").write_text(
        'format = 2\n[validation]\nfile = "all.bed"\njoin = "pheno.txt"\noutcome = "case"\n'
        'design = "cohort"\n[model]\nfile = "weights.txt"\n[analysis]\nstatistics = "auc"\n'
    )
    package, scores = study.folder / "package", study.folder / "scores.csv"
    assert cc.run(plan, package).cross_check.status == "agreed"
    frame = cc.score(study.folder / "all.bed", package / "model.json")
    for sign, status in ((1, 0), (-1, 1)):
        frame.assign(score=sign * frame["score"]).to_csv(scores, index=False)
        done = subprocess.run(["Rscript", package / "recompute.r", scores], capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
