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
ANALYSER = "BEGIN CH1_DATA\nFreq(Hz),S11(REAL),S11(IMAG)\n1e9,1,2\n2e9,5,6\nEND\n"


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
        (ANALYSER, "", [1 + 2j, 5 + 6j]),
        (
            "!CSV A.01.01\n\n" + ANALYSER.replace("END", "END,,\n\nOperator,me"),
            "",
            [1 + 2j, 5 + 6j],
        ),
        ("1.5 2\n-3 -4.25\nend data\n", "", TABLE),
        ("x;y\n1,5;2\n-3;-4,25\n\nExported 2 rows, at noon;\n", "", TABLE),
        ("f,S\uff08Re\uff09,S\uff08Im\uff09\n0,1.5,2\n1,-3,-4.25\nDone\n", "", PAIRS),
        ("1\n2\nEOF\n", "", [1, 2]),
        ('note,re,im\n"a, ""b""; #1",1.5,2\n"two\n# lines\n7,8,9",-3,-4.25\n', "", PAIRS),
        ('re,im,note\n1.5,2,"one;\ntwo|"\n-3,-4.25,5" pipe\n', "", PAIRS),
        ("note,re,im\nrun #3; ok :(,1.5,2\n(b),-3,-4.25 # last\n", "", PAIRS),
        ('"Real\n(V)","Imag\n(V)"\n1.5,2\n-3,-4.25\n', "", PAIRS),
        ('"name" "re" "im"\n"a b" 1.5\t2\n"" -3 -4.25\n', "", PAIRS),
        ('"Run 7" of Monday\n"I,Q\n1.5,2 #; first\n-3,-4.25\n', "", PAIRS),
        ("Sample #,I,Q\n0,1.5,2\n1,-3,-4.25\n", "", PAIRS),
        ("f,Re S(1,1),Im S(1,1)\n0,1.5,2\n1,-3,-4.25\n", "", PAIRS),
        (" (  1.5    ,  2.0    ) ( -3.0 , -4.25 )\n", "", PAIRS),
        ("1.5 +2i -3- 4.25i 7\n", "", [*PAIRS, 7]),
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
        (ANALYSER * 2, "line 5: the table ends here, and a second one follows"),
        ("note,re,im\na,1,2\nsensor two,,\n", "line 3: column 2 is missing"),
        ("note,re,im\na,1,2\nb,3,4\nTotal,4,6\n", "line 4: it may be a total"),
        ("1\n2\noverload\n", "line 3: 'overload'"),
        ("1 2 3\nno data 5\n", "line 2: 'no'"),
        ("1,5\n2,25\nExported by me\n", "decimal="),
        ("note,re,im\na,1,2\nthe end,3\n", "line 3: column 3 is missing"),
        ('note,re,im\na,1,2\n"b,3,4\nc,5,6\n"d",7,8\n', "line 3: a quoted cell is not closed"),
        ('re,im,note\n1,2,"a\n3,4,b\n', "line 2: a quoted cell is not closed"),
        ('re,im,note\n1,2,"a\nb"\n3,x,c\n', "line 4: 'x'"),
        ("1e999\n", "too large"),
        ("1\n2\n".encode("utf-16"), "UTF-16"),
    ],
)
def test_what_is_wrong_or_ambiguous(daemon, text, message):
    Path("x.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    said = refusal(daemon, "x.csv")
    assert said.startswith("c32ctl: x.csv: ") and message in said


def test_a_bad_first_row_is_no_header_for_counted_columns(daemon):
    Path("x.csv").write_text("0,overload,2\n1,3,4\n")
    assert "line 1: '0,overload,2' may be a title or a row" in refusal(daemon, "x.csv,columns=2+3")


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
