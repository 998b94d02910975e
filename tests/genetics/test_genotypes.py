import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ccreport.data import read
from ccreport.errors import InputError
from ccreport.genetics.alleles import Alleles
from ccreport.genetics.genotypes import code_genotypes

AG = Alleles("A", "G")


def code(data, model=None):
    return code_genotypes(read(data), model or data, model)


@pytest.mark.parametrize(
    "calls",
    [
        ["GG", "AG", "GA", "AA", "GG", "00"],
        ["G/G", "A/G", "g/a", "A|A", "G/G", "--"],
        ["G G", "A G", "G A", "A A", "G G", "0 0"],
        ["GG", "AG", "ag", "AA", "GG", None],
    ],
)
def test_pairs_count_the_minor_allele(calls):
    coded = code({"rs1": calls})
    assert_array_equal(coded.dosages["rs1"], [0, 1, 1, 2, 0, np.nan])
    assert coded.alleles == {"rs1": AG}


def test_ties_dosages_and_letter_case():
    coded = code({"tie": ["TT", "CC"], "dosage": [0.2, 1.9], "mendel": ["AA", "Aa"]})
    assert coded.alleles == {"tie": Alleles("C", "T"), "dosage": Alleles(), "mendel": Alleles("a", "A")}
    assert [list(dosage) for dosage in coded.dosages.values()] == [[0, 2], [0.2, 1.9], [0, 1]]


@pytest.mark.parametrize("alleles", [AG, Alleles("G", "A"), Alleles("A", "T")])
def test_new_data_count_the_models_allele_even_one_row_at_a_time(alleles):
    calls = [alleles.other * 2, alleles.counted + alleles.other, alleles.counted * 2, alleles.counted * 2]
    model = {"rs1": alleles}
    assert code({"rs1": calls}, model).dosages["rs1"].tolist() == [0, 1, 2, 2]
    assert [code({"rs1": [call]}, model).dosages["rs1"][0] for call in calls] == [0, 1, 2, 2]


def test_counts_of_the_other_allele_are_recoded():
    coded = code({"rs1_G": [0, 2]}, {"rs1": AG})
    assert (coded.dosages["rs1"].tolist(), coded.alleles) == ([2, 0], {"rs1": AG})
    assert "recoded" in coded.notes[0]


def test_an_ambiguous_variant_is_recoded_only_where_others_confirm_the_strand():
    with pytest.raises(InputError, match="other allele or the other strand"):
        code({"rs2_T": [0]}, {"rs2": Alleles("A", "T")})
    coded = code({"rs1_A": [1], "rs2_T": [0]}, {"rs1": AG, "rs2": Alleles("A", "T")})
    assert coded.dosages["rs2"].tolist() == [2]
    assert "both strands" in coded.notes[-1]


@pytest.mark.parametrize(
    ("data", "model", "message"),
    [
        ({"rs1": [0, 3]}, None, "row 2, value 3"),
        ({"rs1": ["AG", "AT"]}, None, "must have two"),
        ({"rs1": ["AG", "failed"]}, None, "row 2 holds 'failed'"),
        ({"rs1": ["TC"]}, {"rs1": AG}, "opposite strand"),
        ({"rs1": ["AC"]}, {"rs1": AG}, "A/G in the model but A/C"),
        ({"rs1": ["TT"]}, {"rs1": Alleles("A")}, "A against T"),
        ({"rs1": [0, 1]}, {"rs1": AG}, "do not say which allele.*'rs1_A'"),
        ({"rs1": ["AG"]}, {"rs1": Alleles()}, "model does not say"),
        ({"rs1_A": [1]}, {"rs1": Alleles()}, "model does not say"),
    ],
)
def test_what_is_uncertain_is_refused(data, model, message):
    with pytest.raises(InputError, match=message):
        code(data, model)
