"""The Compose file and the systemd unit, as their own tools read them."""

import json

from support import BUILD, ROOT, ctl

from .tools import run, tool


def test_compose_file():
    file = ROOT / "deploy/image/compose.yaml"
    project = json.loads(run(tool("docker-compose"), "-f", file, "config", "--format", "json"))
    service = project["services"]["c32d"]
    assert service["image"] == "c32:" + ctl("--version").stdout.split()[-1]
    assert service["build"]["context"] == str(ROOT)
    assert (ROOT / service["build"]["dockerfile"]).exists()
    assert service["environment"]["C32_TOKEN_FILE"] == service["secrets"][0]["target"]


def test_systemd_unit(tmp_path):
    text = (ROOT / "deploy/systemd/c32d.service").read_text()
    unit = tmp_path / "c32d.service"
    unit.write_text(text.replace("ExecStart=", f"ExecStart={BUILD}/bin/"))
    run(tool("systemd-analyze"), "verify", "--man=no", "--recursive-errors=no", unit)
    run("systemd-analyze", "security", "--offline=yes", "--threshold=20", unit)
