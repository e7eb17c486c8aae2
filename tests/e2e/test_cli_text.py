"""Text and CSV, as people and programs write them."""

from pathlib import Path

import numpy as np
import pytest
from files import read, refusal, same, write
from numpy import inf, nan

from support import random_array

pytestmark = pytest.mark.usefixtures("in_own_folder")

PAIRS = [1.5 + 2j, -3 - 4.25j]
TABLE = [[1.5, 2], [-3, -4.25]]


@pytest.mark.parametrize(
    "text, options, expected",
    [
        ("1.5+2j\n(-3-4.25j)", "", PAIRS),
        ("1.5 + 2i   -3 - 4.25i\n", "", PAIRS),
        ("(1.5,2) (-3, -4.25)\n", "", PAIRS),
        ("(1.5,2),-3+-4.25J\n", "", PAIRS),
        ("1,5+2i;-3-4,25i\n", "", PAIRS),
        ("nan+infj\n-Inf\n2j\n1.0D+03\n", "", [complex(nan, inf), -inf, 2j, 1e3]),
        ("\ufeffRun 7, 2024\r\n\r\nreal,imag\r\n1.5,2\r\n,\r\n\u22123,-4.25\r\n", "", PAIRS),
        ("# real imag\n1.5 2 # first\n% more\n-3 -4.25\n", "", PAIRS),
        ('sep=;\n"Q";"time";"I (V)"\nV;s;V\n2;0;1,5\n-4,25;1;-3\n', "", PAIRS),
        (",label,Re,Im,note\n0,one,1.5,2,good\n1,two,-3,-4.25,\n", "", PAIRS),
        ("0\t1.5\t2\r1\t-3\t-4.25\r", ",columns=2+3", PAIRS),
        ("b,a\n2,1.5\n-4.25,-3\n", ",columns=A+b", PAIRS),
        ("a,b\n1,2\n3,4\n", ",columns=b", [2, 4]),
        ("The real and imag parts\n1.5 2\n-3 -4.25\n", "", TABLE),
        ("x,y\n1.5, 2,\n-3, -4.25,\n", "", TABLE),
        ('"1,5","2"\n"-3","-4,25"\n', "", TABLE),
        ("1,5 2\n-3 -4,25\n", "", TABLE),
        ("| x | y |\n|---|---|\n| 1.5 | 2 |\n| -3 | -4.25 |\n", ",columns=2+3", PAIRS),
        ("a,b\n1,5\n2,25\n", "", [[1, 5], [2, 25]]),
        ("1,5\n2,-25\n", "", [[1, 5], [2, -25]]),
        ("1,5\n2,25\n", ",decimal=point", [[1, 5], [2, 25]]),
        ("1,5\n2,25\n", ",decimal=comma", [1.5, 2.25]),
        ("1,2,3\n", "", [1, 2, 3]),
        ("r,i\n1.5,2\n-3,-4.25\n", "", PAIRS),
        ("V,I,R\n6,2,3\n", "", [6, 2, 3]),
        ("10 MHz capture\nI,Q\n1.5,2\n-3,-4.25\n", "", PAIRS),
        ("1.5\u00a0200\n3\u00a04\n", "", [[1.5, 200], [3, 4]]),
        ("```csv\nx,y\n-,-\n1.5,2\n-3,-4.25\n```\n", "", TABLE),
    ],
)
def test_everyday_forms(daemon, text, options, expected):
    Path("x.csv").write_bytes(text.encode())
    same(read(daemon, "x.csv" + options), expected)


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "empty"),
        ("# nothing\n", "no numbers"),
        ("a,1\nb,2\n", "columns="),
        ("1,5\n2,25\n", "line 1: '1,5' may be two columns"),
        ("1,5\n2,25\n3\n", "decimal="),
        ("1,234\t2\n5\t6\n", "thousands"),
        ("1.5,2\n3.5\n", "line 2: column 2 is missing"),
        ("1.5,2\n3,4,5\n", "line 2: it has more"),
        ("a,b\n1.5,\n2.5,\n", "line 2: column 2 is missing"),
        ("a,b\n1,5\n2\n", "line 3: column 2 is missing"),
        ("1.5,,2\n", "column 2 is empty"),
        ("1.5,2\n3,4x\n", "line 2: '4x' in column 2"),
        ("1.5,oops\n3.5,4\n", "line 1: 'oops'"),
        ("1+2j % first\n3+4j\n", "line 1: '1+2j % first' may be a title or a row"),
        ("volts\n1.5 V\n2.5 V\n3.5\n", "line 2: '1.5 V'"),
        ("1\u202f234,5\n2\u00a0345,6\n", "thousands"),
        ("re,im\nabout 1.5,2\n3,4\n", "line 2: 'about 1.5,2'"),
        ("\uff11\n2\n", "line 1: '\uff11'"),
        ("NA\n1\n", "line 1: 'NA'"),
        ("1\n#N/A\n2\n", "line 2: '#N/A'"),
        ("1\n(5)\n", "line 2: '(5)'"),
        ("1e999\n", "too large"),
        ("1\n2\n".encode("utf-16"), "UTF-16"),
    ],
)
def test_what_is_wrong_or_ambiguous(daemon, text, message):
    Path("x.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    said = refusal(daemon, "x.csv")
    assert said.startswith("c32ctl: x.csv: ") and message in said


@pytest.mark.parametrize("name", ["y.csv", "y.txt"])
def test_what_we_write_reads_back(daemon, rng, name):
    for x in [
        random_array(rng, (3, 4), "complex128") * 1e300,
        random_array(rng, (2, 3, 2), "complex64"),
        np.array([complex(nan, -inf), complex(-0.0, -0.0), 5e-324]),
        np.array([[1.0, 5], [2, 25]]),
        np.array([[2**62 + 1, 5]]),
        np.array(0.1, "f4"),
        np.zeros((0, 3)),
    ]:
        write(daemon, x, name)
        y = read(daemon, name)
        assert (y.dtype, y.shape, y.tobytes()) == (x.dtype, x.shape, x.tobytes())
        if x.size:
            theirs = np.loadtxt(name, x.dtype, delimiter="," if "csv" in name else None)
            same(theirs.reshape(x.shape), x)
