"""Loops and streams in c32ctl, and how they are stopped."""

import json
import os
import pty
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import scipy.signal

from support import BUILD, random_array, rel_error, stored
from support.settings import environment

ENDLESS = ["eval", "x = x + 1", "x=0", "--repeat", "1e15", "-o", "x.npy"]
FILTER = """
joined = concatenate([tail, x])
tail = joined[-30:]
energy = energy + sum(abs(x)**2)
convolve(joined, firwin(31, 0.2), mode='valid')[::4]
"""
STATE = ["tail=zeros(30)", "energy=0"]


pytestmark = pytest.mark.usefixtures("in_own_folder")


@pytest.fixture
def start_ctl(request):
    def start(daemon, *arguments, **pipes):
        command = [BUILD / "bin/c32ctl", "--server", daemon.url, *arguments]
        process = subprocess.Popen(
            command, env=environment(), **{"stderr": subprocess.PIPE} | pipes
        )
        request.addfinalizer(process.kill)
        return process

    return start


def eventually(look):
    deadline = time.monotonic() + 60
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def loops(daemon):
    return [job for job in daemon.ctl("--json", "jobs").json["jobs"] if job["step"]]


def test_a_loop_carries_and_counts(daemon):
    np.save("x.npy", stored(np.ones(4), "complex32"))
    program = "x = x * 1j; total = total + iteration * x; total"
    command = ["eval", program, "x=x.npy", "total=zeros(4)", "--repeat", "6"]
    assert "6 steps" in daemon.ctl(*command, "-o", "total.npy", "-o", "x=x.npy").stderr
    assert np.load("x.npy").tolist() == [(-1, 0)] * 4
    assert np.load("total.npy").tolist() == [(-3, 2)] * 4


def test_a_start_with_a_dtype_keeps_it(daemon):
    np.save("x.npy", np.ones(2, np.float32))
    for start, dtype in [
        ("0", "float32"),
        ("zeros(2)", "float64"),
        ("zeros(2, float32)", "float32"),
    ]:
        done = daemon.ctl("--json", "eval", "s += x", "x=x.npy", f"s={start}", "--repeat", "3")
        assert done.json["outputs"] == [
            {"name": "s", "dtype": dtype, "shape": [2], "values": [3, 3]}
        ]


def test_until(daemon):
    newton = ["eval", "x = (x + 2/x) / 2; ok = abs(x*x - 2) < 1e-9; x", "x=1", "--until", "ok"]
    report = daemon.ctl("--json", *newton, "--repeat", "50").json
    assert (report["steps"], report["met"]) == (4, True)
    assert report["outputs"][0]["values"] == pytest.approx(2**0.5, abs=1e-9)
    assert "never met" in daemon.ctl(*newton, "--repeat", "1", "-o", "x.npy", status=1).stderr
    assert np.load("x.npy") == 1.5


def test_a_terminal_shows_progress_and_ctrl_c_cancels(daemon, start_ctl):
    screen, terminal = pty.openpty()
    process = start_ctl(daemon, *ENDLESS, stderr=terminal)
    os.close(terminal)
    assert b"of 1000000000000000 steps" in os.read(screen, 1000)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == -signal.SIGINT
    os.close(screen)
    eventually(lambda: not loops(daemon))
    assert os.listdir() == []


def test_jobs_and_cancel(daemon, start_ctl):
    process = start_ctl(daemon, *ENDLESS)
    (job,) = eventually(lambda: loops(daemon))
    assert f"c32ctl[{process.pid}]" in daemon.ctl("jobs").stdout
    assert daemon.ctl("--json", "cancel", job["id"]).json == {"cancelled": [job["id"]]}
    assert b"cancel" in process.communicate(timeout=60)[1] and process.returncode == 1
    daemon.ctl("cancel", job["id"], status=1)


def test_timeout(daemon):
    assert "deadline" in daemon.ctl("--timeout", "0.3", *ENDLESS, status=1).stderr
    assert os.listdir() == []


def test_a_server_that_dies_is_no_hang(start_daemon, start_ctl):
    daemon = start_daemon()
    process = start_ctl(daemon, *ENDLESS)
    eventually(lambda: loops(daemon))
    daemon.kill()
    assert b"lost the connection" in process.communicate(timeout=60)[1]
    assert process.returncode == 3 and os.listdir() == []


@pytest.mark.parametrize("chunk", [400, 1000, 10**9])
def test_a_filtered_stream_equals_the_filtered_file(daemon, rng, chunk):
    (x := random_array(rng, (2003,), "complex64")).tofile("x.cf32")
    outputs = ["-o", "y.npy", "-o", "energy=energy.npy"]
    done = daemon.ctl("--json", "eval", FILTER, "x=x.cf32", *STATE, "--chunk", chunk, *outputs)
    want = scipy.signal.lfilter(scipy.signal.firwin(31, 0.2), 1, x)[::4]
    assert np.load("y.npy").dtype == np.complex64 and rel_error(np.load("y.npy"), want) < 1e-6
    assert np.load("energy.npy") == pytest.approx(np.sum(abs(x) ** 2), rel=1e-5)
    assert done.json["steps"] == -(-2003 // chunk) and done.json["outputs"][0]["shape"] == [501]


def test_a_chunk_that_breaks_the_decimation_is_refused(daemon):
    np.ones(2000, np.complex64).tofile("x.cf32")
    done = daemon.ctl("eval", FILTER, "x=x.cf32", *STATE, "--chunk", "402", "-o", "y.npy", status=1)
    assert "multiple of 4" in done.stderr and os.listdir() == ["x.cf32"]


def test_the_last_chunk_may_be_shorter_than_the_history(daemon):
    np.save("x.npy", x := np.arange(21.0))
    program = "y = x - concatenate([tail, x])[:-4]; tail = x[-4:]; y"
    daemon.ctl("eval", program, "x=x.npy", "tail=zeros(4)", "--chunk", "10", "-o", "y.npy")
    assert np.array_equal(np.load("y.npy"), np.minimum(x, 4))


def test_rows_offsets_and_numbers_for_each_chunk(daemon):
    np.save("x.npy", x := np.arange(20).reshape(10, 2))
    program = "peak = max(x); x = x[:, 0] + offset + arange(len(x))"
    daemon.ctl("eval", program, "x=x.npy", "--chunk", "4", "-o", "y.npy", "-o", "peak=peak.npy")
    assert np.array_equal(np.load("y.npy"), x[:, 0] + np.arange(10))
    assert np.load("peak.npy").tolist() == [7, 15, 19]
    assert daemon.ctl("eval", "sum(x)", "x=x.npy", "--chunk", "5").stdout == "45\n145\n"
    transposed = daemon.ctl("eval", "x.T", "x=x.npy", "--chunk", "4", "-o", "t.npy", status=1)
    assert "cannot append" in transposed.stderr and not os.path.exists("t.npy")


def test_iteration_counts_chunks(daemon):
    np.save("x.npy", np.ones(5, int))
    assert daemon.ctl("eval", "x[0] * iteration", "x=x.npy", "--chunk", "2").stdout == "0\n1\n2\n"


def test_a_row_for_each_chunk_does_not_take_the_sample_rate(daemon):
    np.save("x.npy", np.ones(8, np.complex64))
    outputs = ["-o", "same=same.sigmf", "-o", "rows.sigmf"]
    daemon.ctl("eval", "same = 2 * x; fft(x)[None]", "x=x.npy,rate=8e3", "--chunk", "4", *outputs)
    assert daemon.ctl("--json", "info", "same").json["rate"] == 8e3
    assert "rate" not in daemon.ctl("--json", "info", "rows").json


@pytest.mark.parametrize("scale", [None, "auto"])
def test_a_narrow_stream_reports_the_dtype_of_its_result(daemon, scale):
    np.save("x.npy", x := np.arange(11) * 1j)
    program = f"astype(x, complex32, scale={scale!r})"
    done = daemon.ctl("--json", "eval", program, "x=x.npy", "--chunk", "3", "-o", "y.cf32")
    assert done.json["outputs"] == [
        {"name": "result", "dtype": "complex32", "shape": [11], "target": "y.cf32"}
    ]
    assert np.array_equal(np.fromfile("y.cf32", "c8"), x)


def test_a_stream_of_empty_rows_keeps_its_length(daemon):
    np.save("x.npy", np.ones((5, 2)))
    daemon.ctl("eval", "x[:, :0]", "x=x.npy", "--chunk", "2", "-o", "y.npy")
    assert np.load("y.npy").shape == (5, 0)


MISFITS = {
    "x.reshape(-1, 4)": "cannot reshape",
    "x[None]": "cannot append",
    "x[None, int(x[0] * 0) + arange(4)]": "out of range",
}


@pytest.mark.parametrize("program", MISFITS)
def test_a_pipe_keeps_its_results_if_the_short_last_chunk_fails(daemon, program):
    command = ["eval", f"total += sum(x); {program}", "x=-,format=s8", "total=0", "--chunk", "4"]
    outputs = ["-o", "y.npy", "-o", "total=total.npy"]
    done = daemon.ctl("--json", *command, *outputs, stdin=bytes(range(14)), status=1)
    assert "the last chunk is short, with 2 of 4 rows" in done.stderr
    assert MISFITS[program] in done.stderr and "the 12 rows before it" in done.stderr
    assert np.load("y.npy").shape == (3, 4) and np.load("y.npy")[:, 0].tolist() == [0, 4, 8]
    assert np.load("total.npy") == sum(range(12)) and done.json["steps"] == 3


@pytest.mark.parametrize("program", MISFITS)
def test_a_file_is_left_alone_if_the_short_last_chunk_fails(daemon, program):
    np.save("x.npy", x := np.arange(14.0))
    done = daemon.ctl("eval", program, "x=x.npy", "--chunk", "4", "-o", "x.npy", status=1)
    assert "the last chunk is short" in done.stderr and MISFITS[program] in done.stderr
    assert np.array_equal(np.load("x.npy"), x) and os.listdir() == ["x.npy"]


def test_a_last_chunk_that_cannot_fit_is_refused_at_the_start(daemon):
    np.save("x.npy", np.ones(4002))
    command = ["eval", "x.reshape(-1, 4)", "x=x.npy", "-o", "/dev/null", "--chunk"]
    before = daemon.status()["devices"][0]["runs"]
    assert "the last chunk is short" in daemon.ctl(*command, "4", status=1).stderr
    assert daemon.status()["devices"][0]["runs"] - before == 1
    assert "the only chunk is short" in daemon.ctl(*command, "8000", status=1).stderr


def test_a_failure_within_a_stream_gives_its_offset(daemon):
    np.save("i.npy", [0, 1, 1, 0, 2, 0, 0, 0])
    done = daemon.ctl("eval", "ones(2)[i]", "i=i.npy", "--chunk", "2", "-o", "y.npy", status=1)
    assert "in the chunk at offset 4: 1 ind" in done.stderr and os.listdir() == ["i.npy"]


def test_explain_shows_a_step_of_a_loop(daemon):
    np.save("h.npy", np.ones(1000, np.complex64))
    loop = ["s = s + fft(h) * iteration; ok = s[0] == 9; s", "h=h.npy", "s=zeros(1000)"]
    plan = daemon.ctl("--json", "explain", *loop, "--repeat", "5").json
    once, each = plan["text"].split("At every step:")
    assert "fft" in once and "fft" not in each
    assert (plan["kernels"], plan["bytes_moved"]) == (1, 3 * 8000)
    until = daemon.ctl("--json", "explain", *loop, "--repeat", "5", "--until", "ok").json
    assert [output["name"] for output in until["outputs"]] == ["s", "ok"]


def test_explain_shows_a_step_of_a_stream_and_reads_none_of_it(daemon, start_ctl):
    command = ["--json", "explain", FILTER.rstrip() + " * offset", "x=-,format=cu8", *STATE]
    with start_ctl(
        daemon, *command, "--chunk=400", stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        assert process.wait(60) == 0
        outputs = json.load(process.stdout)["outputs"]
    assert [(output["name"], output["dtype"], output["shape"]) for output in outputs] == [
        ("result", "complex64", [100]),
        ("tail", "complex64", [30]),
        ("energy", "float32", []),
    ]
    assert "multiple of 4" in daemon.ctl(*command, "--chunk=402", status=1).stderr


def test_a_live_pipe_gets_each_chunk_as_it_comes(daemon, start_ctl):
    command = ["eval", "x * 2", "x=-,format=cs8", "--chunk", "2", "-o", "-"]
    process = start_ctl(daemon, *command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    for i in range(3):
        process.stdin.write(bytes([i, 1, 2, 3]))
        process.stdin.flush()
        assert np.frombuffer(process.stdout.read(16), "c8").tolist() == [2 * i + 2j, 4 + 6j]
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == -signal.SIGINT


RECORD = ["eval", "total += sum(x); y = x * 2", "x=-,format=cs8", "total=0", "--chunk", "100"]
KEPT = ["-o", "y=y.npy", "-o", "y=y.sigmf,rate=1e3", "-o", "y=y.cf32", "-o", "total=total.npy"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
COUNTS = np.random.default_rng(0).integers(-99, 99, 1400, dtype=np.int8)
SAMPLES = COUNTS.astype(np.float32).view(np.complex64)


def record(daemon, start_ctl, *outputs):
    """Starts a recording, and returns once it has written 3 chunks and read half of the next."""
    process = start_ctl(daemon, *RECORD, *KEPT, *outputs, "-o", "y=-", **PIPES, bufsize=0)
    process.stdin.write(COUNTS[:701].tobytes())
    left = 300 * 8
    while left:
        assert (data := process.stdout.read(left))
        left -= len(data)
    return process


def check_recording(process, length, status):
    assert process.wait(60) == status
    assert (
        f"the results of the {length} rows before it in y.npy, " in process.stderr.read().decode()
    )
    for y in np.load("y.npy"), np.fromfile("y.cf32", "c8"), np.fromfile("y.sigmf-data", "c8"):
        assert np.array_equal(y, 2 * SAMPLES[:length])
    assert json.loads(Path("y.sigmf-meta").read_text())["global"]["core:sample_rate"] == 1e3
    assert np.load("total.npy") == SAMPLES[:length].sum()
    assert len(os.listdir()) == 5


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_pipe_keeps_its_whole_chunks(daemon, start_ctl, number):
    process = record(daemon, start_ctl, "-o", f"total=@interrupted{number}")
    process.stdin.write(COUNTS[701:1100].tobytes())
    process.send_signal(number)
    process.send_signal(number)  # as timeout(1) does
    check_recording(process, 500, -number)
    assert complex(daemon.ctl("get", f"interrupted{number}").stdout) == SAMPLES[:500].sum()
    daemon.ctl("rm", f"interrupted{number}")


def test_an_interrupted_filter_ends_as_on_a_file_of_the_whole_chunks(daemon, start_ctl):
    program = "y = convolve(x, ones(9), 'same')[::7]"
    command = ["eval", program, "x=-,format=cs8", "--chunk=100", "-o", "y=y.npy", "-o", "y=-"]
    process = start_ctl(daemon, *command, **PIPES, bufsize=0)
    process.stdin.write(COUNTS[:701].tobytes())
    assert process.stdout.read(8)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == -signal.SIGINT and b"the 300 rows" in process.stderr.read()
    assert np.array_equal(np.load("y.npy"), np.convolve(SAMPLES[:300], np.ones(9), "same")[::7])


def test_a_pipe_that_loses_its_daemon_keeps_its_whole_chunks(start_daemon, start_ctl):
    daemon = start_daemon()
    process = record(daemon, start_ctl)
    daemon.kill()
    process.stdin.write(COUNTS[701:1100].tobytes())
    check_recording(process, 300, 3)


def test_a_recording_outlives_the_program_that_listens(daemon, start_ctl):
    process = record(daemon, start_ctl)
    process.stdout.close()
    process.stdin.write(COUNTS[701:800].tobytes())
    check_recording(process, 400, -signal.SIGPIPE)


def test_a_recording_on_a_full_disk_ends_with_a_whole_chunk(daemon, start_ctl):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    process = start_ctl(daemon, *RECORD, "-o", "y=y.npy", **PIPES, preexec_fn=limit)
    message = process.communicate(COUNTS.tobytes(), timeout=60)[1]
    assert process.returncode == 1 and b"as far as it could be written: y.npy" in message
    assert np.array_equal(np.load("y.npy"), 2 * SAMPLES[:200])


def test_an_endless_source_stops_at_a_signal(daemon, start_ctl):
    command = ["eval", "n += len(x); x[:1]", "x=/dev/zero,format=s8", "n=0", "--chunk", "50000"]
    process = start_ctl(daemon, *command, "-o", "-", "-o", "n=n.npy", **PIPES)
    first = process.stdout.read(4)
    process.terminate()
    rest = process.stdout.read()
    assert process.wait(60) == -signal.SIGTERM
    assert np.load("n.npy") == 50000 * len(first + rest) // 4


def test_a_pipe_keeps_the_chunks_before_one_that_fails(daemon):
    command = ["eval", "n += 1; arange(2)[int(x)]", "x=-,format=s8", "n=0", "--chunk", "2"]
    outputs = ["-o", "y.npy", "-o", "n=n.npy"]
    done = daemon.ctl(*command, *outputs, stdin=bytes([0, 1, 1, 0, 2, 0, 0, 0]), status=1)
    assert "in the chunk at offset 4" in done.stderr and "the 4 rows before it" in done.stderr
    assert np.load("y.npy").tolist() == [0, 1, 1, 0] and np.load("n.npy") == 2
    done = daemon.ctl(*command, *outputs, stdin=bytes([2, 2]), status=1)
    assert "nothing was written" in done.stderr and np.load("n.npy") == 2


def test_a_recording_outlives_an_output_that_cannot_be_written(daemon):
    done = daemon.ctl(
        *RECORD, "-o", "y=y.npy", "-o", "total=t.f32", stdin=COUNTS.tobytes(), status=1
    )
    assert "is real" in done.stderr and os.listdir() == ["y.npy"]
    assert np.array_equal(np.load("y.npy"), 2 * SAMPLES)


def test_an_interrupted_stream_from_a_file_changes_nothing(daemon, start_ctl):
    np.save("x.npy", x := np.ones(1 << 18))
    outputs = ["-o", "x.npy", "-o", "y=-"]
    process = start_ctl(daemon, "eval", "y = 2 * x", "x=x.npy", "--chunk=99", *outputs, **PIPES)
    process.stdout.read(8)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == -signal.SIGINT
    assert np.array_equal(np.load("x.npy"), x) and os.listdir() == ["x.npy"]


def test_an_empty_stream_and_one_that_warns_throughout(daemon):
    command = [
        "eval",
        "astype(x * 1e6, complex32)",
        "x=-,format=cs8",
        "--chunk",
        "1",
        "-o",
        "y.npy",
    ]
    daemon.ctl(*command)
    assert np.load("y.npy").shape == (0,)
    assert len(daemon.ctl(*command, stdin=b"\1" * 40).stderr.splitlines()) == 2


@pytest.mark.full
def test_a_longer_stream_takes_no_more_memory(start_daemon, start_ctl):
    daemon = start_daemon()
    peaks = []
    for chunks in (20, 200):
        with open("x.cf32", "wb") as file:
            file.truncate(chunks << 23)
        command = [
            "eval",
            "x * 2",
            "x=x.cf32",
            "--chunk",
            str(1 << 20),
            "-o",
            "/dev/null,format=cf32",
        ]
        _, status, usage = os.wait4(start_ctl(daemon, *command).pid, 0)
        assert status == 0
        peaks.append(usage.ru_maxrss)
    assert peaks[1] < 1.2 * peaks[0]
    assert daemon.status()["devices"][0]["peak_bytes"] <= 10 << 23
