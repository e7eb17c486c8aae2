"""Each part of the public surface, as lines of text that change only if the part does."""

import re
import subprocess
from pathlib import Path

import numpy as np
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto

from service.test_faults import probe
from service.wire import Client, pb
from support import BUILD, ROOT, ctl

HEADER = ROOT / "client/include/c32.h"


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def c_api(_):
    symbols = output("nm", "--defined-only", "--dynamic", BUILD / "lib/libc32.so")
    exported = re.findall(r"\S+$", symbols, re.M)
    output("gcc", "-std=c99", "-fsyntax-only", "-aux-info", "prototypes", "-xc", HEADER)
    for prototype in re.findall(r"\*/ extern (.*);", Path("prototypes").read_text()):
        if re.search(r"(\w+) \(", prototype)[1] in exported:
            yield prototype

    code = " ".join(re.sub(r"/\*.*?\*/", "", HEADER.read_text(), flags=re.S).split())
    yield from re.findall(r"typedef (struct \{.*?\} \w+);", code)
    constants = re.findall(r"[{,] (C32_\w+)", code)
    prints = "".join(f'printf("{name} = %d\\n", {name});' for name in constants)
    source = f'#include "{HEADER}"\n#include <stdio.h>\nint main(void) {{ {prints} }}'
    output("gcc", "-xc", "-", "-o", "constants", input=source)
    yield from output("./constants").splitlines()


def protocol(_):
    file = FileDescriptorProto.FromString(pb.DESCRIPTOR.serialized_pb)
    enums = [*file.enum_type, *(enum for each in file.message_type for enum in each.enum_type)]
    for enum in enums:
        yield from (f"{value.name} = {value.number}" for value in enum.value)
    for message in file.message_type:
        for field in message.field:
            scalar = FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
            words = [f"{message.name}.{field.name} = {field.number}:"]
            if field.label == field.LABEL_REPEATED:
                words.append("repeated")
            words.append(field.type_name.removeprefix(".") or scalar)
            if field.HasField("oneof_index"):
                words.append(f"in {message.oneof_decl[field.oneof_index].name}")
            yield " ".join(words)


def ops(daemon):
    for op in daemon.ctl("--json", "ops").json["ops"]:
        dotted = [f"{module}.{op['name']}" for module in op.get("namespaces", [])]
        for name in op["name"], *op.get("aliases", []), *dotted:
            yield f"{name}: {op['parameters']}"


def flags_in(text):
    """One that takes a value ends in =."""
    for names, value in re.findall(r"^  (-[\w-]+(?:, -[\w-]+)?)( \S)?", text, re.M):
        yield from (name + "=" * bool(value) for name in names.split(", "))


def section(text, title):
    return re.search(rf"^{title}.*\n((?:  .*\n)+)", text, re.M)[1]


def commands():
    return re.findall(r"^  (\w+)", section(ctl("--help").stdout, "Commands"), re.M)


def flags(_):
    yield from (f"c32d {flag}" for flag in flags_in(output(BUILD / "bin/c32d", "--help")))
    text = ctl("--help").stdout
    yield from (f"c32ctl {flag}" for flag in flags_in(text))
    yield from (f"c32ctl {variable}" for variable in re.findall(r"\$C32_\w+", text))
    yield from (f"c32ctl FILE{option}" for option in re.findall(r"^  (,\w+=)", text, re.M))
    for line in section(text, "File formats").splitlines():
        yield from (f"c32ctl FILE.{name}" for name in line.strip().split("  ")[0].split())
    for command in commands():
        yield f"c32ctl {command}"
        yield from (f"c32ctl {command} {flag}" for flag in flags_in(ctl(command, "--help").stdout))
    for view in re.findall(r"^  (\w+)", section(ctl("plot", "--help").stdout, "Views"), re.M):
        yield f"c32ctl plot --view {view}"


def paths(value, path=""):
    if isinstance(value, dict):
        for key, each in value.items():
            yield from paths(each, f"{path}.{key}")
    elif isinstance(value, list):
        yield f"{path}: list"
        for each in value:
            yield from paths(each, f"{path}[]")
    else:
        yield f"{path}: {({bool: 'boolean', str: 'text'}).get(type(value), 'number')}"


def json_keys(daemon):
    np.save("x.npy", np.array([1e6, 2j], np.complex64))
    with Client(daemon.url) as client:
        client.start_endless_loop()
        uses = [
            "put x x.npy --dtype complex32 --scale auto",
            "save x",
            "eval x+1",
            "eval astype(x,complex32) -o y.npy",
            "eval x=x/2;ok=max(abs(x))<1;x --repeat 99 --until ok",
            "explain y=fft(x) --target cuda",
            "bench x+1 --rounds 1 --runs 1",
            "info x.npy,rate=1e6,frequency=1e8",
            "get x",
            "get x y.npy",
            "ls",
            "rm x",
            "status",
            "ops",
            "jobs",
            f"cancel {client.jobs()[0].id}",
        ]
        assert {"plot", *(use.split()[0] for use in uses)} == set(commands())
        for words in map(str.split, uses):
            yield from paths(daemon.ctl("--json", *words).json, f"{words[0]} ")
    yield from paths(ctl("--json", "--version").json, "--version ")


def plot_json_keys(daemon):
    """Apart, since a build may lack the module that draws."""
    np.save("x.npy", np.ones(2))
    yield from paths(daemon.ctl("--json", "plot", "x.npy").json, "plot ")


def metrics(daemon):
    text = probe(daemon, "/metrics").read().decode()
    yield from re.findall(r"^# TYPE (.*)", text, re.M)
    for name, labels in re.findall(r"^(\w+)\{(.*)\}", text, re.M):
        yield from (f"{name}{{{label}}}" for label in re.findall(r'(\w+)="', labels))
