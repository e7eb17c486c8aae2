import shutil

import pytest

from support import BUILD, ROOT

from .tools import run


@pytest.fixture(scope="session")
def pack(tmp_path_factory):
    """Takes a generator of CPack's, and gives the package."""
    cache = BUILD / "CMakeCache.txt"
    if not cache.exists() or "C32_SANITIZE:STRING=\n" not in cache.read_text():
        pytest.skip("needs a whole build folder, without sanitizers")

    def package(generator):
        folder = tmp_path_factory.mktemp(generator)
        run("cpack", "-G", generator, "-B", folder, cwd=BUILD)
        [file] = folder.glob("c32*")
        return file

    return package


@pytest.fixture(scope="session")
def prefix(pack, tmp_path_factory):
    """The tarball, unpacked."""
    folder = tmp_path_factory.mktemp("prefix")
    run("tar", "-xf", pack("TGZ"), "--strip-components=1", cwd=folder)
    return folder


@pytest.fixture
def repository(tmp_path):
    """The working tree, committed somewhere else."""
    folder = tmp_path / "repository"
    listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listing.split("\0")[:-1]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    author = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for command in ["init", "-qb", "main"], ["add", "."], [*author, "commit", "-qm", "Test"]:
        run("git", *command, cwd=folder)
    return folder
