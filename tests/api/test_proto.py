import json
import shutil
import subprocess

from tests.api.dumps import API, assert_is_dumped
from tests.jvm.jdk import ROOT


def breaks(folder):
    done = subprocess.run(["buf", "breaking", folder, "--against", API / "proto.json"], capture_output=True, text=True)
    return done.stdout + done.stderr if done.returncode else ""


def test_the_protocol_keeps_its_promises():
    assert breaks(ROOT / "proto") == ""
    image = subprocess.check_output(["buf", "build", ROOT / "proto", "--exclude-source-info", "-o", "-#format=json"])
    text = json.dumps(json.loads(image), separators=(",", ":"))
    assert_is_dumped("proto.json", text.replace('{"name":', '\n{"name":').lstrip() + "\n")


def test_a_break_is_noticed(tmp_path):
    file = shutil.copytree(ROOT / "proto", tmp_path / "proto") / "executioner/v1/value.proto"
    file.write_text(file.read_text().replace("bool fold = 4;", "bool fold = 5;"))
    assert '"fold"' in breaks(tmp_path / "proto")
