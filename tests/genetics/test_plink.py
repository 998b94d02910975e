import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ccreport as cc
from ccreport.data import read
from ccreport.errors import InputError
from ccreport.genetics.alleles import Alleles
from ccreport.genetics.genotypes import code_genotypes
from ccreport.outcomes import code_outcome


def test_bed_follows_the_specification(bed):
    table = read(bed)
    assert [path.suffix for path in table.paths] == [".bed", ".bim", ".fam"]
    assert_array_equal(table.select(["1:200", "rs1"]).T, [[1, 1, 1, 1, 2], [2, 1, 0, np.nan, 0]])
    assert_array_equal(code_outcome(table, "PHENOTYPE").values, [1, 0, np.nan, np.nan, 1])
    assert (table.source.headings.alleles("rs1"), table.source.headings.alleles("SEX")) == (
        Alleles("A", "G"),
        None,
    )
    assert table.verbatim()["IID"].tolist()[:2] == ["000", "001"]


def test_a_name_can_ask_for_either_allele(bed):
    table = read(bed)
    assert_array_equal(table.select(["rs1_A", "rs1_G"]).T, [[2, 1, 0, np.nan, 0], [0, 1, 2, np.nan, 2]])
    assert table.source.headings.alleles("rs1_G") == Alleles("G", "A")
    with pytest.raises(InputError, match="opposite strand"):
        table.select(["rs1_T"])


def test_files_that_do_not_belong_together_are_refused(bed):
    bed.with_suffix(".bim").write_text("1 rs1 0 100 A G\n")
    with pytest.raises(InputError, match="does not fit"):
        read(bed)
    bed.with_suffix(".fam").unlink()
    with pytest.raises(InputError, match=r"no 'g\.fam'"):
        read(bed)


def test_missing_phenotypes_and_genotypes_are_counted_apart(fixtures):
    table = read(fixtures / "cases/plink-phenotype-missing/data.raw")
    outcome = code_outcome(table, "PHENOTYPE")
    assert (outcome.case_label, np.isnan(outcome.values).sum()) == ("2", 12)
    assert table.select(["snp1_A"])["snp1_A"].isna().sum() == 5


def test_another_counted_allele_is_recoded_only_once_both_are_known(fixtures, file):
    path = fixtures / "cases/plink-counted-allele/new.raw"
    model = {"snp1_A": Alleles("A")}
    with pytest.raises(InputError, match="'snp1' has counted allele A against G"):
        read(path).select(["snp1_A"])
    with pytest.raises(InputError, match="'snp1' has counted allele A against G"):
        code_genotypes(read(path), model, model)
    both = read(file(path.read_text().replace("snp1_G", "snp1_G(/A)"), "both.raw"))
    assert_array_equal(
        code_genotypes(both, model, model).dosages["snp1_A"], 2 - read(path).select(["snp1_G"])["snp1_G"]
    )


def test_a_phenotype_coded_0_and_1_is_named(file):
    with pytest.raises(InputError, match="plink --1"):
        code_outcome(read(file("IID PHENOTYPE\na 0\nb 1\n", "g.raw")), "PHENOTYPE", 1)


@pytest.mark.parametrize(
    ("fitted_to", "applied_to", "column"),
    [("raw", "bed", "chr1_400_G_T_G(/T)"), ("bed", "raw", "chr1_400_G_T")],
)
def test_a_variant_whose_name_ends_in_an_allele(fixtures, fitted_to, applied_to, column):
    own, other = (fixtures / f"formats/b1.{suffix}" for suffix in (fitted_to, applied_to))
    model = cc.fit(f"PHENOTYPE ~ `{column}`", own, design=cc.Cohort())
    assert_array_equal(model.predict(other)["risk"], model.predict(own)["risk"])
    assert_array_equal(
        *(code_genotypes(read(path), ["chr1_400_G_T"]).dosages["chr1_400_G_T"] for path in (own, other))
    )


def test_the_start_of_a_variants_name_is_not_that_variant(fixtures):
    assert read(fixtures / "formats/b1.bed").locate("chr1_400_G_A") is None
