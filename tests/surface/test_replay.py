"""The requests of each released client, from record.py, still get the replies that they got."""

import base64
import json
from pathlib import Path

import numpy as np
import pytest
from google.protobuf.message import Message

from service.wire import Client, Reply, join_frame, pb, split_frame
from support import rel_error
from support.arrays import PARTS

RECORDINGS = sorted((Path(__file__).parent / "recordings").glob("*.jsonl"))
# Chosen anew by each server, and so translated. A handle that the client chose stays as it is.
ISSUED = {"lease", "handle", "state"}
# These must be there, but may say something else. The ops are pinned in pins/ops.txt.
FREE = {"job", "error", "warnings", "version", "limits", "devices", "device", "ops"}
FREE |= {"text", "target", "kernels", "bytes_moved", "peak_bytes"}
# These depend on the moment, and may be 0.
PASSING = {"uptime_ms", "host_bytes", "plan_bytes", "leases", "jobs"}
# A reply leaves out what is 0, false or empty. For these that is an answer, which must stay.
ANSWERS = {"shape", "scaled", "exponent", "weak", "saved", "overflows", "underflow", "steps", "met"}
NARROW_ERROR = {"complex32": 2.0**-10, "bcomplex32": 2.0**-7}


def items(value):
    return [value] if isinstance(value, Message | str | bytes | int | float) else list(value)


def translate(message, issued):
    for field, value in message.ListFields():
        if field.name in ISSUED:
            setattr(message, field.name, issued.get(value, value))
        elif field.message_type:
            for each in items(value):
                translate(each, issued)


def values(array, payload):
    name = pb.Dtype.Name(array.type.dtype).removeprefix("DTYPE_").lower()
    dtype = [("r", PARTS[name]), ("i", PARTS[name])] if name in PARTS else name
    return name, np.frombuffer(payload[array.data.offset :][: array.data.length], dtype)


def compare(then, now, payloads, issued):
    """A later server may add fields."""
    fields = {field.name: value for field, value in now.ListFields()}
    gained = fields.keys() - {field.name for field, _ in then.ListFields()}
    assert not gained & ANSWERS, f"{then} is now {now}"
    for field, value in then.ListFields():
        if field.name in PASSING:
            continue
        assert field.name in fields, f"{field.full_name} is gone from {now}"
        if field.name in ISSUED:
            issued[value] = fields[field.name]
        elif field.name == "data":
            (dtype, want), (_, got) = map(values, (then, now), payloads)
            if got.tobytes() != want.tobytes():
                assert rel_error(got, want) < NARROW_ERROR.get(dtype, 1e-6)
        elif field.name not in FREE:
            for old, new in zip(items(value), items(fields[field.name]), strict=True):
                if field.message_type:
                    compare(old, new, payloads, issued)
                else:
                    assert old == new, field.full_name


def test_the_first_release_is_recorded():
    assert "0.1.0" in [path.stem for path in RECORDINGS]


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.stem)
def test_recorded_requests(recording, start_daemon, tmp_path):
    daemon, issued = start_daemon("--data-dir", tmp_path), {}
    with Client(daemon.url, lease=b"") as client:
        for line in recording.read_text().splitlines():
            sent, received = map(base64.b64decode, json.loads(line))
            request, payload = split_frame(sent, pb.Request)
            print(request)
            translate(request, issued)
            number = client.send_frame(join_frame(request.SerializeToString(), payload))
            then, now = Reply(received), client.receive(number)
            assert now.status == then.status, now.error
            assert bool(now.error) == bool(then.error)
            for old, new in zip(then.results, now.results, strict=True):
                compare(old, new, (then.payload, now.payload), issued)
