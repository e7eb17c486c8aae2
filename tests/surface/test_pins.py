"""A pin goes only with its upgrade step."""

import pytest

from support import pins

STEP = "- `--old` is gone.\n  **Upgrade:** write `--new`.\n"
UNPIN = "  <!-- unpin: c32d --old= -->\n"


@pytest.fixture
def update(tmp_path, monkeypatch):
    """Drops c32d --old= from the surface, and gives the pin file as C32_UPDATE=1 leaves it."""

    def run(unreleased):
        monkeypatch.setenv("C32_UPDATE", "1")
        monkeypatch.setattr(pins, "CHANGELOG", tmp_path / "CHANGELOG.md")
        pins.CHANGELOG.write_text(f"# Changelog\n\n## Unreleased\n\n{unreleased}")
        path = tmp_path / "flags.txt"
        path.write_text("c32d --kept\nc32d --old=\n")
        pins.check_pins(path, ["c32d --new=", "c32d --kept"])
        return path.read_text()

    return run


def test_a_pin_goes_with_its_upgrade_step(update):
    assert update(STEP + UNPIN) == "c32d --kept\nc32d --new=\n"


@pytest.mark.parametrize(
    "unreleased",
    [
        STEP,
        STEP + UNPIN.replace("old", "other"),
        STEP + "- Another entry.\n" + UNPIN,
        "- `--old` is gone. **Upgrade:**\n" + UNPIN,
        "## 0.1.0\n\n" + STEP + UNPIN,
    ],
    ids=["not named", "another pin", "another entry", "empty step", "earlier release"],
)
def test_otherwise_it_stays(update, unreleased):
    with pytest.raises(AssertionError, match="c32d --old="):
        update(unreleased)


def test_a_new_item_must_be_pinned(tmp_path, monkeypatch):
    monkeypatch.delenv("C32_UPDATE", raising=False)
    (tmp_path / "flags.txt").write_text("")
    with pytest.raises(AssertionError, match="C32_UPDATE"):
        pins.check_pins(tmp_path / "flags.txt", ["c32d --new="])
