import pytest

from lab.host import ROOT
from pages import GENERATED, names


@pytest.mark.parametrize("path", GENERATED, ids=lambda path: str(path.relative_to(ROOT)))
def test_a_generated_file_is_up_to_date(path):
    assert path.read_text() == GENERATED[path](), "run ./run docs"


def test_no_public_name_is_lost():
    assert set(names.RECORD.read_text().splitlines()) - set(names.public_names()) == set()
