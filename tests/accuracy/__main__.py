"""Prints the table of worst errors in docs/reference/numbers.md."""

import sys
from pathlib import Path

root = Path(__file__).resolve().parents[2]
sys.path[:1] = [str(root / "tests"), str(root / "client/python")]

if __name__ == "__main__":
    import support  # noqa: F401 (it tells c32 where libc32 is)
    from accuracy.table import main

    sys.exit(main())
