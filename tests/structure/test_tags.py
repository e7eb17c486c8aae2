"""A struct, union or enum tag has one meaning in each binary."""

import collections
import re

import pytest

from support import ROOT

DEFINITION = re.compile(r"\b(?:struct|union|enum) (\w+) \{")
FRONT_END = [
    f"server/compiler/{part}" for part in ("arrays", "graph", "ops", "passes", "program", "timing")
]
BINARIES = {
    "c32d": ["server", "proto", "kernels"],
    "libc32": ["client/lib", "client/include", "proto", "kernels", *FRONT_END],
    "c32ctl": ["client/cli", "client/include"],
}


def repeated_tags(sources):
    places = collections.defaultdict(list)
    for path, text in sources.items():
        for tag in DEFINITION.findall(re.sub(r'"(?:\\.|[^"\\\n])*"', "", text)):
            places[tag].append(path)
    return {tag: paths for tag, paths in places.items() if len(paths) > 1}


@pytest.mark.parametrize("binary", BINARIES)
def test_no_tag_is_defined_twice(binary):
    paths = [path for top in BINARIES[binary] for path in (ROOT / top).rglob("*.[ch]")]
    assert paths
    assert repeated_tags({str(path.relative_to(ROOT)): path.read_text() for path in paths}) == {}


def test_the_check_sees_a_repeat_but_not_generated_source():
    sources = {"a.h": "struct job {", "b.c": "enum job { A };", "c.c": 'puts("struct job {");'}
    assert repeated_tags(sources) == {"job": ["a.h", "b.c"]}
