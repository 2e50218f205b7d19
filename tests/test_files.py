import numpy as np
import pytest

from systolith import SystolithError
from systolith.files.arrays import read_array
from systolith.files.output import write_files

MATRIX = [[1, -2, 30], [4, 5, -6]]


def read(tmp_path, content):
    path = tmp_path / "a.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_array(path, "A").tolist()


@pytest.mark.parametrize(
    "content",
    [
        "1,-2,30\n4,5,-6",
        "\ufeff1,-2,30\r\n4,5,-6\r\n",
        "1,\N{MINUS SIGN}2,30\n4,5,-6\n",
        "1,-2,30\r4,5,-6\r",
        "1\t-2\t30\r\n4\t5\t-6\r\n".encode("utf-16"),
        "Größe;b;c\n1;-2;30\n4;5;-6\n".encode("cp1252"),
        "sep=;\n1,0;-2,0;30,00\n4;5;-6\n",
        '"1", "\N{MINUS SIGN}2", "30"\n"4", "+5", "(6)"\n',
        "Weights of layer 1,,,\n,,,\nx0,x1,x2,\n1,-2,30,\n\n4,5,-6,\n,,,\n",
        ",0,1,2\n0,1,-2,30\n1,4,5,-6\n",
        ",a,b,c\nfirst,1,-2,30\nsecond,4,5,-6\n",
        ",,,\n,1,-2,30\n,4,5,-6\n",
        "# from savetxt\n1.000000000000000000e+00 -2.000000000000000000e+00 3.0e+01\n  4   5  -6\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content) == MATRIX


@pytest.mark.parametrize(
    "content, cause",
    [
        ("1,2\n3\n", "line 2, column 2 is empty"),
        ("1,,2\n3,4,5\n", "line 1, column 2 is empty"),
        ("1,2\n3,4.5\n", "'4.5' is not an integer"),
        ("1,2\nTotal,6\n", "'Total' is not an integer"),
        ("#N/A,#N/A\n1,2\n", "'#N/A' is not an integer"),
        ("nan,nan\n1,2\n", "'nan' is not an integer"),
        ("1.000;2\n3;4\n", "may be thousands or a decimal"),
        ("a,b\n", "holds no numbers"),
        ("", "holds no numbers"),
    ],
)
def test_tables_that_cannot_be_trusted(tmp_path, content, cause):
    with pytest.raises(SystolithError, match=cause):
        read(tmp_path, content)


def test_damaged_and_pickled_npy_files(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, np.zeros((9, 9)))
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(SystolithError, match="cannot read"):
        read_array(path, "A")
    np.save(path, np.array([{}]))
    with pytest.raises(SystolithError, match="cannot read"):
        read_array(path, "A")


def test_a_failed_write_leaves_every_file_as_it_was(tmp_path):
    (tmp_path / "old").write_text("old")
    with pytest.raises(TypeError):
        write_files({tmp_path / "old": "new", tmp_path / "other": None})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "old"}
