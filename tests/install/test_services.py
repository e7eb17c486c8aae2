"""The Compose file and the systemd unit, as their own tools read them."""

import json
import os
import re
import stat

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


def test_the_units_settings_admit_its_group_and_nobody_else(start_daemon, tmp_path):
    text = (ROOT / "deploy/systemd/c32d.service").read_text()
    text = re.sub("%([tSC])", rf"{tmp_path}/\1", text)
    settings = " ".join(re.findall("^Environment=(.*)", text, re.MULTILINE)).split()
    env = dict(setting.split("=") for setting in settings)
    for folder in "tSC":
        (tmp_path / folder / "c32").mkdir(parents=True)
    ours = os.umask(int(re.search("UMask=(.*)", text)[1], 8))
    try:
        daemon = start_daemon("--listen", env["C32_LISTEN"], env=env)
    finally:
        os.umask(ours)
    assert stat.S_IMODE((tmp_path / "t/c32/c32d.sock").stat().st_mode) == 0o770
    daemon.ctl("eval", "arange(3)", "-o", "@x")
    daemon.ctl("save", "x")
    assert (tmp_path / "S/c32/x.c32").exists()
