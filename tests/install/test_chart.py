"""The Helm chart: linted, checked against Kubernetes' schemas, and its daemon run on loopback."""

import base64
import json
import os
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from support import DEVICE, ROOT, ctl
from support.certificate import make_certificate

from .tools import run, tool

yaml = pytest.importorskip("yaml")
kubernetes_validate = pytest.importorskip("kubernetes_validate")

CHART = ROOT / "deploy/helm/c32"
TOKEN = "0123456789abcdef"
LEAST = {"tokens": {"text": TOKEN}}
MOST = LEAST | {
    "image": {"pullSecrets": [{"name": "registry"}]},
    "replicas": 3,
    "gpus": 2,
    "tls": {"secretName": "identity", "mutual": True},
    "graceSeconds": 100,
    "extraArgs": ["--quota=1G"],
    "storage": {"className": "fast"},
    "resources": {"limits": {"memory": "8Gi"}},
    "runtimeClassName": "nvidia",
    "gpuResource": "nvidia.com/mig-3g.40gb",
    "ipv6": True,
    "nodeSelector": {"pool": "gpu"},
    "serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}},
    "networkPolicy": {"enabled": True},
}


@pytest.fixture
def helm(tmp_path):
    def call(values, *arguments):
        (tmp_path / "values.json").write_text(json.dumps(values))
        return run(tool("helm"), *arguments, CHART, "--values", tmp_path / "values.json")

    return call


@pytest.fixture
def render(helm):
    return lambda values: list(filter(None, yaml.safe_load_all(helm(values, "template", "radar"))))


def find(objects, kind):
    return next(each for each in objects if each["kind"] == kind)


def pod_of(objects):
    """Its spec, its container, and the container's flags as a dict."""
    pod = find(objects, "StatefulSet")["spec"]["template"]["spec"]
    [container] = pod["containers"]
    return pod, container, dict(argument.split("=") for argument in container["args"])


@pytest.mark.parametrize("values", [LEAST, MOST], ids=["least", "most"])
def test_lint_and_schemas(helm, render, values):
    helm(values, "lint", "--strict")
    for each in render(values):
        if each["kind"] != "ServiceMonitor":  # not one of Kubernetes' own kinds
            kubernetes_validate.validate(each, "1.33", strict=True)


def test_values_reach_the_objects(render):
    objects = render(MOST)
    pod, container, flags = pod_of(objects)
    assert container["resources"]["limits"] == {"memory": "8Gi", "nvidia.com/mig-3g.40gb": 2}
    assert flags["--devices"] == "cuda:0,cuda:1"
    assert (flags["--grace"], pod["terminationGracePeriodSeconds"]) == ("100", 105)
    assert container["image"] == "c32:" + ctl("--version").stdout.split()[-1]
    assert find(objects, "NetworkPolicy")["spec"]["ingress"] == [
        {"from": [{"podSelector": {}}], "ports": [{"port": "rpc"}]}
    ]
    selector = find(objects, "ServiceMonitor")["spec"]["selector"]["matchLabels"]
    assert selector == find(objects, "Service")["metadata"]["labels"]


@pytest.mark.parametrize(
    "values, message",
    [
        ({}, "need a token or a certificate"),
        ({"tls": {"mutual": True}}, "needs tls.secretName"),
        ({"tokens": {"text": TOKEN, "secretName": "mine"}}, "only one"),
    ],
)
def test_refusals(render, values, message):
    with pytest.raises(AssertionError, match=message):
        render(values)


def mount_volumes(objects, root, secrets):
    """Lays out the pod's volumes under root. `secrets` has the files of the user's own Secrets."""
    pod, container, _ = pod_of(objects)
    ours = find(objects, "Secret")
    files = {key: base64.b64decode(text) for key, text in ours["data"].items()}
    secrets = secrets | {ours["metadata"]["name"]: files}
    contents = {each["name"]: secrets[each["secret"]["secretName"]] for each in pod["volumes"]}
    modes = {each["name"]: each["secret"]["defaultMode"] for each in pod["volumes"]}
    for claim in find(objects, "StatefulSet")["spec"]["volumeClaimTemplates"]:
        contents[claim["metadata"]["name"]] = {}
    for mount in container["volumeMounts"]:
        folder = root / mount["mountPath"].lstrip("/")
        folder.mkdir(parents=True)
        for name, data in contents[mount["name"]].items():
            (folder / name).write_bytes(data)
            # Root owns a pod's secrets. Any other owner may not share them with the group.
            (folder / name).chmod(modes[mount["name"]] & (0o777 if os.geteuid() == 0 else 0o707))


@pytest.mark.usefixtures("in_own_folder")
@pytest.mark.parametrize(
    "values", [LEAST | {"ipv6": True}, MOST | {"ipv6": False}], ids=["tcp", "mutual-tls"]
)
def test_daemon_serves_with_the_charts_arguments(render, start_daemon, tmp_path, values):
    make_certificate("server")
    make_certificate("client")
    identity = {"tls.crt": "server.pem", "tls.key": "server.key", "ca.crt": "client.pem"}
    identity = {key: (tmp_path / name).read_bytes() for key, name in identity.items()}
    objects = render(values | {"gpus": int(DEVICE.startswith("cuda"))})
    mount_volumes(objects, tmp_path, {"identity": identity})

    _, container, flags = pod_of(objects)
    host, loopback = ("[::]", "[::1]") if values.get("ipv6") else ("0.0.0.0", "127.0.0.1")
    if values.get("ipv6") and not Path("/proc/net/if_inet6").read_text():
        loopback = "127.0.0.1"
    ports = {port["name"]: f"{host}:{port['containerPort']}" for port in container["ports"]}
    assert flags["--listen"].endswith(ports["rpc"]) and flags["--http"] == ports["http"]
    devices, arguments = flags.pop("--devices"), []
    for flag, value in flags.items():
        for address in ports.values():
            value = value.replace(address, f"{loopback}:0")
        arguments += [flag, f"{tmp_path}{value}" if value.startswith("/") else value]
    _, rpc, http = start_daemon(*arguments, devices=devices).urls

    for probe in "startupProbe", "livenessProbe", "readinessProbe":
        request = container[probe]["httpGet"]
        with build_opener(ProxyHandler({})).open(http + request["path"]) as reply:
            assert (request["port"], reply.status) == ("http", 200)

    client = ["--server", rpc]
    if "tls" in values:
        client += "--tls-ca server.pem --tls-cert client.pem --tls-key client.key".split()
    assert "token" in ctl(*client, "status", status=1).stderr
    client += ["--token-file", f"{tmp_path}{flags['--token-file']}"]
    ctl(*client, "eval", "fft(arange(8))", "-o", "@x")
    ctl(*client, "save", "x")
    assert (tmp_path / "var/lib/c32/arrays/x.c32").exists()
