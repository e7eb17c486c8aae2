import os
import re
import subprocess
import sys

import pytest

from support import ROOT


def test_the_examples_of_the_manual_run(daemon):
    pytest.importorskip("dask")
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert examples
    env = os.environ | {"C32_SERVER": daemon.url, "PYTHONPATH": str(ROOT / "client/python")}
    subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", "\n".join(examples)],
        env=env,
        check=True,
    )
