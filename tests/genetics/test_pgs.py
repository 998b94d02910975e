import gzip

import pytest

from ccreport import InputError, load_model
from ccreport.genetics.pgs import is_pgs_scoring_file, read_scoring_file

SCORE = """###PGS CATALOG SCORING FILE
#pgs_id=PGS999999
#weight_type=log(OR)
#variants_number=2
rsID,chr_name,chr_position,effect_allele,other_allele,effect_weight,is_dominant
rs1,1,100,A,G,0.25,False
,2,200,T,,-1e-2,
""".replace(",", "\t")


def test_a_scoring_file_is_read(file):
    path = file(gzip.compress(SCORE.encode()), "score.txt.gz")
    score = read_scoring_file(path)
    assert is_pgs_scoring_file(path)
    assert (score.name, score.log_odds_notes()) == ("PGS999999", [])
    assert score.variants[["id", "position", "other_allele", "weight"]].to_numpy().tolist() == [
        ["rs1", 100, "G", 0.25],
        ["", 200, "", -0.01],
    ]
    assert (
        "taken to be log odds" in read_scoring_file(file(SCORE.replace("log(OR)", "NR"))).log_odds_notes()[0]
    )


def test_other_files_are_not_scoring_files(file, tmp_path):
    assert not any(map(is_pgs_scoring_file, [file('{"format": 1}'), tmp_path, tmp_path / "absent"]))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("effect_allele", "allele", "needs the columns effect_allele"),
        ("False", "maybe", "Row 1 .* is_dominant"),
        ("is_dominant", "dosage_1_weight", "weight for each genotype"),
        (
            "is_dominant\nrs1\t1\t100\tA\tG\t0.25\tFalse",
            "is_haplotype\nrs1\t1\t100\tA\tG\t0.25\tTRUE",
            "haplotype",
        ),
        ("log(OR)", "OR", "weight_type 'OR'"),
        ("log(OR)", "log2(OR)", "natural logarithms"),
        ("number=2", "number=3", "lists 2"),
        ("0.25", "inf", "effect_weight"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(old, new, message, file):
    with pytest.raises(InputError, match=message):
        load_model(file(SCORE.replace(old, new)))
