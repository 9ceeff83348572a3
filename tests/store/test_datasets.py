import pytest

from nbswarm.errors import SwarmError
from nbswarm.home import Home
from nbswarm.store.datasets import Datasets


@pytest.mark.parametrize(
    ("index", "message"),
    [(b"", "is damaged"), (b"[]", "is damaged"), (b'{"format": 2}', "upgrade nbswarm")],
)
def test_an_index_that_cannot_be_read_is_named_and_loses_no_upload(tmp_path, index, message):
    home = Home(tmp_path)
    kept = Datasets(home, [])
    kept.store("mine", "mine.csv", [b"x,y\n1,a\n"], replace=False)
    upload, path = kept.find("mine").path, home.folder("uploads") / "index.json"
    path.write_bytes(index)
    with pytest.raises(SwarmError, match=message):
        Datasets(home, [])
    assert (path.read_bytes(), upload.read_bytes()) == (index, b"x,y\n1,a\n")
