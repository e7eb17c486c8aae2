"""Includes point one way only, as the first table of docs/internals/architecture.md says."""

import functools
import graphlib
import os
import re

import pytest

from support import ROOT

PAGE = (ROOT / "docs/internals/architecture.md").read_text()
INCLUDE = re.compile(r'^\s*#\s*include\s*(["<])(.+?)[">]', re.MULTILINE)
SUFFIXES = {".c", ".h", ".cu", ".cuh", ".def"}
SOURCES = {
    str(path.relative_to(ROOT)): path.read_text()
    for top in ("proto", "kernels", "server", "client")
    for path in (ROOT / top).rglob("*")
    if path.suffix in SUFFIXES
}


def read_table():
    """For each folder, those that its row names."""
    rows = re.findall(r"^\| `(\S+/)` \|.*\|(.*)\|$", PAGE.split("\n## ")[0], re.MULTILINE)
    return {folder: set(re.findall(r"`(\S+/)`", allowed)) for folder, allowed in rows}


TABLE = read_table()


@functools.cache
def reach(folder):
    return {folder}.union(*map(reach, TABLE[folder]))


def folder_of(path):
    return max(filter(path.startswith, TABLE), key=len, default=None)


def included_by(path, text):
    """The project's own files among them, from the root."""
    for mark, name in INCLUDE.findall(text):
        places = os.path.dirname(path), "", "client/include", "kernels"
        candidates = (os.path.normpath(os.path.join(place, name)) for place in places)
        if found := next((each for each in candidates if each in SOURCES), None):
            yield found
        elif mark == '"' or folder_of(name):  # made by the build, or not part of the product
            yield name


def forbidden(path, text):
    return [
        name for name in included_by(path, text) if folder_of(name) not in reach(folder_of(path))
    ]


def test_the_table_has_no_cycle_and_covers_the_tree():
    graphlib.TopologicalSorter(TABLE).prepare()
    assert set(map(folder_of, SOURCES)) == set(TABLE)


def test_every_include_is_one_that_the_table_allows():
    assert {path: names for path, text in SOURCES.items() if (names := forbidden(path, text))} == {}


def test_no_header_leads_back_to_itself():
    includes = {path: set(included_by(path, text)) for path, text in SOURCES.items()}
    graphlib.TopologicalSorter(includes).prepare()


@pytest.mark.parametrize(
    "folder", ["server/runtime/", "server/backend/cuda/", "server/compiler/timing/"]
)
def test_no_modules_use_each_other_in_a_circle(folder):
    """A module is a header and the C file of the same name."""
    uses = graphlib.TopologicalSorter()
    paths = [path for path in SOURCES if path.startswith(folder)]
    assert paths
    for path in paths:
        module = os.path.splitext(path)[0]
        used = {os.path.splitext(name)[0] for name in included_by(path, SOURCES[path])}
        uses.add(module, *used - {module})
    uses.prepare()


def test_the_back_ends_do_not_know_each_other():
    for own, other in ("cpu", "cuda"), ("cuda", "cpu"):
        paths = [path for path in SOURCES if path.startswith(f"server/backend/{own}/")]
        names = {name for path in paths for name in included_by(path, SOURCES[path])}
        assert names and not any(name.startswith(f"server/backend/{other}/") for name in names)


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("client/cli/x.c", '"client/lib/connection/conn.h"'),
        ("client/cli/formats/x.c", '"../../lib/connection/conn.h"'),
        ("client/cli/x.c", "<proto/c32.pb-c.h>"),
        ("client/lib/base/x.c", '"server/base/log.h"'),
        ("client/lib/graph/x.c", '"client/lib/connection/conn.h"'),
        ("server/compiler/plan/x.c", '"server/backend/cuda/codegen/recipe.h"'),
        ("server/rpc/x.c", '"server/options.h"'),
        ("server/x.c", "<c32.h>"),
        ("kernels/x.c", '"tests/cpu/support.h"'),
    ],
)
def test_the_check_sees_a_wrong_include(path, name):
    assert forbidden(path, f"#include <stdio.h>\n#include {name}\n") != []
    assert forbidden(path, "#include <stdio.h>\n") == []


def test_the_page_names_only_files_that_exist():
    named = set(re.findall(r"`((?:proto|kernels|server|client|tests)/[\w/.]*)`", PAGE))
    assert named and {name for name in named if not (ROOT / name).exists()} == set()
