import pytest

from ccreport.data import read


@pytest.fixture
def file(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def everything():
    def select(data, **options):
        table = read(data, **options)
        return table.select(table.columns)

    return select


@pytest.fixture
def bed(file):
    """Five people, packed by PLINK's specification: two bits each from the low end, 00 = two of allele 1."""
    file("".join(f"F{n} 00{n} 0 0 1 {status}\n" for n, status in enumerate([2, 1, -9, 0, 2])), "g.fam")
    file("1\trs1\t0\t100\tA\tG\n1\t.\t0\t200\tC\tT\n", "g.bim")
    return file(bytes([0x6C, 0x1B, 0x01, 0b01_11_10_00, 0b11, 0b10_10_10_10, 0b00]), "g.bed")
