"""Packing a result heeds the call's deadline, and other threads."""

import os
import subprocess
import sys

import pytest

from executioner.client import Snippet, connect
from executioner.errors import DeadlineExceededError

SLOW_TO_PACK = """
import executioner, time
class Slow: pass
executioner.register_converter(Slow, lambda _: time.sleep(0.0001))
kept = 1
"""
SHARED_PACKER = """
import concurrent.futures, msgpack, sys
from executioner.data.pack import _pack_small
sys.setswitchinterval(1e-6)
def pack(number):
    return all(_pack_small([number] * 50) == b"\\xdc\\0\\x32" + bytes([number] * 50) for _ in range(2000))
with concurrent.futures.ThreadPoolExecutor(4) as threads:
    print(msgpack.Packer.__module__, all(threads.map(pack, range(4))))
"""


@pytest.mark.parametrize("code", ["[(Slow(), 1)] * 3_000_000", "back([(Slow(), 1)] * 3_000_000)"])
def test_a_deadline_stops_the_packing_and_the_variables_stay(server, code):
    with connect(server.target) as py, py.open_session(SLOW_TO_PACK) as session:
        with pytest.raises(DeadlineExceededError):
            session.eval(Snippet(code, inputs={"back": len}, timeout=0.3))
        assert session.eval("kept") == 1


def test_threads_can_pack_at_once_without_msgpacks_extension():
    printed = subprocess.check_output(
        [sys.executable, "-c", SHARED_PACKER], env=os.environ | {"MSGPACK_PUREPYTHON": "1"}
    )
    assert printed.split() == [b"msgpack.fallback", b"True"]
