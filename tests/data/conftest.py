import pytest

from ccreport.data import read


@pytest.fixture
def everything():
    def select(data, **options):
        table = read(data, **options)
        return table.select(table.columns)

    return select
