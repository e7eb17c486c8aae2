"""c32ctl's commands, as people type them."""

import os
import re
import subprocess

import numpy as np
import pytest

from support import BUILD, DEVICE, ctl, random_array, rel_error, stored, widen
from support.settings import environment


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", np.array([1 + 2j, 3 - 4j, 0.5j], np.complex64))


def test_pulse_compression_through_a_private_daemon(rng, tmp_path):
    echo, chirp = random_array(rng, (3, 4096), "complex64"), random_array(rng, (99,), "complex64")
    np.save("echo.npy", echo)
    np.save("chirp.npy", chirp)
    program = "ifft(fft(x) * conj(fft(h, n=4096)))"
    (scratch := tmp_path / "tmp").mkdir()
    env = {"C32_DEVICES": DEVICE, "C32_TOKEN_FILE": "", "C32_HTTP": "x", "TMPDIR": str(scratch)}
    done = ctl("eval", program, "x=echo.npy", "h=chirp.npy", "-o", "y.npy", env=env)
    want = np.fft.ifft(np.fft.fft(echo.astype(complex)) * np.fft.fft(chirp, 4096).conj())
    assert np.load("y.npy").dtype == np.complex64
    assert rel_error(np.load("y.npy"), want) < 1e-6
    assert (done.stdout, done.stderr, os.listdir(scratch)) == ("", "", [])


@pytest.mark.parametrize(
    "arguments",
    [
        ["eval", "k + 1"],
        ["eval", "x", "x=@k"],
        ["eval", "1", "-o", "@k"],
        ["explain", "k"],
        ["put", "k", "x.npy"],
        ["get", "k", "k.npy"],
        ["ls"],
        ["rm", "k"],
        ["status"],
    ],
    ids=" ".join,
)
def test_names_never_start_a_private_daemon(arguments):
    assert "c32d" in ctl(*arguments, status=3).stderr
    assert os.listdir() == ["x.npy"]


def test_a_named_server_is_never_replaced(daemon, tmp_path):
    url = f"ipc://{tmp_path}/none"
    assert url in ctl("--server", url, "eval", "1", status=3).stderr
    assert url in ctl("eval", "1", env={"C32_SERVER": url}, status=3).stderr
    assert ctl("eval", "1", "--server", daemon.url, env={"C32_SERVER": url}).stdout == "1\n"


def test_the_default_socket(start_daemon, tmp_path_factory):
    runtime = tmp_path_factory.mktemp("r")
    (runtime / "c32").mkdir(mode=0o700)
    daemon = start_daemon("--listen", f"ipc://{runtime}/c32/c32d.sock")
    ctl("eval", "6 * 7", "-o", "@answer", env={"XDG_RUNTIME_DIR": str(runtime)})
    assert daemon.ctl("get", "answer").stdout == "42\n"


@pytest.mark.parametrize(
    "program, text",
    [
        ("1 + 2j", "(1+2j)"),
        ("0.1 + 0.2", "0.30000000000000004"),
        ("astype(0.1, float32)", "0.1"),
        ("2**62 + 1", "4611686018427387905"),
        ("3.0", "3.0"),
        ("-pi < 3", "True"),
        ("zeros((0, 3))", "[]"),
        ("array([[1, -1], [10, 2]])", "[[ 1 -1]\n [10  2]]"),
        ("array([100, 0.5, nan, -inf, 1e20])", "[ 100.   0.5   nan  -inf 1e+20]"),
        ("astype(array([1+2j, -0.5j]), complex32)", "[  1.+2.j -0.-0.5j]"),
        ("arange(2000)", str(np.arange(2000))),
        ("arange(100)", str(np.arange(100))),
        ("arange(4000).reshape(2, 50, 40)", str(np.arange(4000).reshape(2, 50, 40))),
        ("a = 1; b = arange(2); a, b", "a = 1\nb =\n[0 1]"),
    ],
    ids=range(14),
)
def test_results_are_printed(daemon, program, text):
    assert daemon.ctl("eval", program).stdout == text + "\n"


def test_constants_are_weak_and_may_be_anything(daemon):
    np.save("half.npy", stored(np.arange(6).reshape(2, 3) + 1j, "complex32"))
    program = "sum(x * gain + tail, axis=axes) * e"
    sources = ["x=half.npy", "gain=-0.5", "tail=zeros(3)", "axes=(0,)", "e=2"]
    daemon.ctl("eval", program, *sources, "-o", "y.npy")
    assert np.load("y.npy").dtype == np.dtype([("r", "<f2"), ("i", "<f2")])
    assert widen(np.load("y.npy")).tolist() == [-3 - 2j, -5 - 2j, -7 - 2j]


def test_several_outputs_and_a_program_file(daemon, tmp_path):
    (tmp_path / "p.c32").write_bytes(b"\xef\xbb\xbf# parts\r\nre = e.real\r\n\r\n-e.imag\r\n")
    outputs = ["-o", "re=re.npy", "--output=im.npy", "-o", "re=-"]
    done = daemon.ctl("eval", "-f", "p.c32", "e=x.npy", *outputs)
    assert np.load("re.npy").tolist() == [1, 3, 0]
    assert np.load("im.npy").tolist() == [-2, 4, -0.5]
    assert done.data == (tmp_path / "re.npy").read_bytes()
    daemon.ctl("eval", "-x, x.real", "x=x.npy", "-o", "a.npy", "-o", "b.npy")
    assert np.load("a.npy")[0] == -1 - 2j and np.load("b.npy")[1] == 3


def test_json(daemon):
    assert daemon.ctl("--json", "eval", "x * 2, 1 / 0.0", "x=x.npy").json == {
        "warnings": [],
        "outputs": [
            {
                "name": "result0",
                "dtype": "complex64",
                "shape": [3],
                "values": [[2, 4], [6, -8], [0, 1]],
            },
            {"name": "result1", "dtype": "float64", "shape": [], "values": "inf"},
        ],
    }


def test_explain_describes_arrays_as_eval_does(daemon):
    plan = daemon.ctl("--json", "explain", "w = hanning(3); x * w", "x=x.npy").json
    plain = {"shape": [3], "scaled": False, "weak": False}
    assert plan["outputs"] == [plain | {"name": "result", "dtype": "complex64"}]
    assert plan["variables"] == [
        plain | {"name": "x", "dtype": "complex64"},
        plain | {"name": "w", "dtype": "float64", "weak": True},
    ]


@pytest.mark.parametrize("command", ["eval", "explain", "bench"])
def test_json_has_the_warnings_that_were_shown(daemon, command):
    np.save("w.npy", np.ones(3))
    done = daemon.ctl("--json", command, "fft(x * w)", "x=x.npy", "w=w.npy", "spare=1")
    assert len(done.json["warnings"]) == 2
    assert done.stderr == "".join(f"c32ctl: warning: {text}\n" for text in done.json["warnings"])


def test_json_of_a_file_name_that_is_not_utf8(daemon):
    done = daemon.ctl("--json", "eval", "1", "-o", "\udcff.npy")
    assert done.json["outputs"][0]["target"] == "?.npy"
    assert ctl("--json", "info", "\udcff.npy").json["source"] == "?.npy"


def test_a_closed_standard_error_does_not_become_the_output(daemon, tmp_path):
    command = [BUILD / "bin/c32ctl", "--server", daemon.url, "eval", "n += 1", "n=0", "--repeat=2"]
    subprocess.run(
        ["sh", "-c", '"$@" -o n.npy 2>&-', "sh", *command], env=environment(), check=True
    )
    assert np.load("n.npy") == 2 and b"steps" not in (tmp_path / "n.npy").read_bytes()


def test_a_forgotten_flag_is_named(tmp_path):
    (tmp_path / "job.c32").write_text("1")
    assert "use -f" in ctl("eval", "job.c32", status=3).stderr
    assert "only with --repeat or --chunk" in ctl("explain", "iteration", status=3).stderr
    assert "only with --chunk" in ctl("eval", "offset", "--repeat=2", status=3).stderr


def test_names(start_daemon):
    daemon = start_daemon()
    daemon.ctl("put", "k", "x.npy", "--dtype", "complex32")
    daemon.ctl("eval", "abs(k - other)", "other=@k", "-o", "@zero")
    listed = daemon.ctl("--json", "ls").json["arrays"]
    assert [(a["name"], a["dtype"], a["shape"], a["bytes"]) for a in listed] == [
        ("k", "complex32", [3], 12),
        ("zero", "float32", [3], 12),
    ]
    assert re.search(r"^k +complex32 +\(3,\) +12 B", daemon.ctl("ls").stdout, re.M)
    daemon.ctl("get", "@k", "k.npy")
    assert widen(np.load("k.npy")).tolist() == np.load("x.npy").tolist()
    (device,) = daemon.ctl("status", "--json").json["devices"]
    assert device["name"] == DEVICE and device["used_bytes"] > 0
    assert DEVICE in daemon.ctl("status").stdout

    assert "absent" in daemon.ctl("rm", "k", "absent", "zero", status=1).stderr
    assert daemon.ctl("ls").stdout == "" and daemon.used_bytes() == 0
    assert "'k'" in daemon.ctl("get", "k", "again.npy", status=1).stderr
    assert not os.path.exists("again.npy")


@pytest.mark.parametrize("scale", [(), ("--scale", "auto")])
def test_an_upload_keeps_its_range(daemon, scale):
    x = np.array([3 * 2.0**30 + 2.0**21 * 1j, 2.0**10], np.complex64)
    np.save("big.npy", x)
    put = ["put", "cli_big", "big.npy", "--dtype", "complex32"]
    assert "scale=" in daemon.ctl("eval", "astype(x, complex32)", "x=big.npy").stderr
    assert daemon.ctl(*put, *scale).stderr == ""
    assert "complex32 scaled 2^17" in daemon.ctl("ls").stdout
    daemon.ctl("get", "cli_big", "back.npy")
    daemon.ctl("rm", "cli_big")
    assert np.load("back.npy").dtype == np.complex64
    assert np.load("back.npy").tolist() == x.tolist()


def test_put_cannot_make_a_sample_format(daemon):
    refusal = daemon.ctl("put", "cli_counts", "x.npy", "--dtype", "ci16", status=1).stderr
    assert refusal == "c32ctl: ci16 is a sample format, which only inputs can have\n"


def test_explain_and_bench(daemon):
    np.save("a.npy", np.ones((64, 1024), np.complex64))
    program = ["p = a * a; p + a", "a=a.npy"]
    plan = daemon.ctl("--json", "explain", *program, "--target", "cuda").json
    assert (plan["kernels"], plan["bytes_moved"]) == (1, 2 << 19) and plan["peak_bytes"] >= 1 << 19
    text = daemon.ctl("explain", *program, "--target=cuda", "--source").stdout
    assert re.search(r"\bp\b.*complex64.*\(64, 1024\)", text) and "__global__" in text

    assert "cuda and cpu" in daemon.ctl("explain", *program, "--target=gpu", status=1).stderr

    before = daemon.status()["devices"][0]["runs"]
    times = daemon.ctl("--json", "bench", *program, "--rounds", "2", "--runs", "130").json
    assert 0 < times["min_us"] <= times["median_us"] <= times["max_us"]
    assert daemon.status()["devices"][0]["runs"] - before == 3 + 2 * 130


def test_making_an_input_is_no_part_of_the_cost(daemon):
    sources = ["a=normal((64, 1024), dtype=complex32)", "w=hanning(1024)", "n=len(ones(2))"]
    for command in ("explain", "bench"):
        cost = daemon.ctl("--json", command, "a * w + ones(n)[0]", *sources).json
        assert (cost["kernels"], cost["bytes_moved"]) == (1, (2 << 18) + 8192)
    huge = daemon.ctl("--json", "explain", "a + 1", "a=zeros(2**40, dtype=float32)").json
    assert huge["bytes_moved"] == 2**43


def test_ops(daemon):
    assert len(daemon.ctl("--json", "ops").json["ops"]) > 100
    assert "  fft(" in daemon.ctl("ops").stdout
    assert daemon.ctl("ops", "np.asin").stdout.startswith("arcsin(")
    refusal = daemon.ctl("ops", "fftshfit", status=1).stderr
    assert refusal == "c32ctl: unknown op 'fftshfit'; did you mean 'fftshift'?\n"


@pytest.mark.parametrize(
    "arguments, text",
    [
        (["1 +* 2"], "line 1, column 4"),
        (["y = x\nz = ftt(y)", "x=x.npy"], "'fft'?\n  at line 2, column 5"),
        (["y = x\nz = y + ones(4)", "x=x.npy"], "at line 2, column 7"),
        (["astype(x, c32)", "x=x.npy"], "ambiguous"),
        (["x", "x=missing.npy"], "missing.npy: cannot read: No such file"),
        (["x", "x=."], "Is a directory"),
        (["x", "x=zeros(3"], "never closed"),
        (["x", "x=zeros(n)"], "uses 'n'"),
        (["x + unbound", "x=x.npy"], "unbound"),
        (["1", "-o", "y=y.npy"], "does not assign 'y'"),
        (["y = 1", "-o", "y=no/folder/y.npy"], "cannot write"),
        (["y = 1", "-o", "y=y.xyz"], "extension '.xyz'"),
        (["y = 1", "-o", "y=/dev/full"], "No space left"),
        (["y = 1", "-o", "y=@../up"], "name"),
        (["zeros(2**50)"], "bytes"),
        (["1", "--device", "cuda:99"], "cuda:99"),
    ],
    ids=range(16),
)
def test_a_failure_names_its_cause_and_leaves_files_alone(daemon, tmp_path, arguments, text):
    (tmp_path / "old.npy").write_text("precious")
    done = daemon.ctl("eval", *arguments, "-o", "old.npy", status=1)
    assert text in done.stderr and done.stdout == ""
    assert (tmp_path / "old.npy").read_text() == "precious"
    assert sorted(os.listdir()) == ["old.npy", "x.npy"]


@pytest.mark.parametrize(
    "line, text",
    [
        ("", "usage"),
        ("evaluate 1", "unknown command"),
        ("eval", "PROGRAM"),
        ("eval 1 --fast", "unknown option '--fast'"),
        ("eval 1 -o", "needs its"),
        ("eval x x.npy", "NAME=SOURCE"),
        ("eval x x=1 x=2", "bound twice"),
        ("eval x x=x.npy,cuont=1", "unknown file option 'cuont'"),
        ("eval x x=x.npy,count=-1", "count=-1"),
        ("eval 1,2 -o a.npy", "2 values"),
        ("eval y=1 -o a.npy -o y=a.npy", "two outputs"),
        ("--json eval 1 -o -", "standard output"),
        ("eval 1 --repeat 0", "whole number"),
        ("eval 1 --until ok", "--repeat"),
        ("eval 1 --chunk 8", "first source"),
        ("eval 1 --server nowhere", "ipc://"),
        ("eval 1 --timeout soon", "seconds"),
        ("put k", "usage: c32ctl put NAME FILE"),
        ("put k x.npy --dtype c32", "ambiguous"),
        ("put k x.npy --scale auto", "--dtype complex32"),
        ("get k @copy", "no file"),
        ("explain 1 --repeat 2 --chunk 2", "cannot be combined"),
        ("cancel all", "whole number"),
    ],
)
def test_usage_errors(line, text):
    assert text in ctl(*line.split(), status=2).stderr
    assert os.listdir() == ["x.npy"]


def test_help_and_version():
    assert re.fullmatch(r"c32ctl \d+\.\d+\.\d+\n", ctl("--version").stdout)
    listing = ctl("--help").stdout.split("\n\n")[2]
    commands = re.findall(r"^  (\w+)", listing, re.M)
    assert {"eval", "explain", "bench", "put", "get", "ls", "rm", "status", "ops"} <= set(commands)
    for command in commands:
        assert re.search(f"Examples:\n  c32ctl .*{command}", ctl(command, "--help").stdout)


KERNEL = """
extern "C" __global__ void scale(const float2 *x, float2 *y, float gain, long long n)
{
    long long i = blockIdx.x * 256LL + threadIdx.x;
    if (i < n)
        y[i] = make_float2(x[i].x * gain, x[i].y * gain);
}
"""


def test_a_kernel_of_ones_own(daemon, tmp_path):
    (tmp_path / "k.cu").write_text(KERNEL)
    kernel = "k=k.cu:scale(in complex64, out complex64, scalar float32, scalar int64)"
    command = ["eval", "launch(k, x, 2, len(x), grid=1, block=256) + 1", "x=x.npy", kernel]
    if not DEVICE.startswith("cuda"):
        assert re.search("CUDA|GPU", daemon.ctl(*command, status=1).stderr)
        return
    daemon.ctl(*command, "-o", "y.npy")
    assert np.load("y.npy").tolist() == [3 + 4j, 7 - 8j, 1 + 1j]
    (tmp_path / "k.cu").write_text(KERNEL.replace("< n", "< m"))
    assert re.search(r"k\.cu: .*\(5\)", daemon.ctl(*command, status=1).stderr, re.S)


@pytest.mark.parametrize("command", ["eval", "explain", "bench"])
def test_a_huge_graph_is_refused_for_its_nodes(daemon, command, tmp_path):
    (tmp_path / "program").write_text("x = ones(3)\n" + "x = x + 1\n" * 300_000)
    error = daemon.ctl(command, "-f", tmp_path / "program", status=1).stderr
    assert "at most 16384 nodes" in error
