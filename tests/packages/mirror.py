"""A mirror on loopback with a few of conda-forge's real files, which can be made to misbehave."""

import base64
import contextlib
import functools
import http.server
import json
import re
import threading
import urllib.parse
import urllib.request
from pathlib import Path

from tests.jvm import jdk
from tests.packages.support import check, tool


def fill(folder: Path, *specs: str) -> None:
    solve = ["create", "--dry-run", "--json", "-p", folder / "unused", "--override-channels", "-c", "conda-forge"]
    records = json.loads(check(tool("micromamba"), *solve, *specs))["actions"]["LINK"]
    channel = records[0]["url"].rsplit("/", 2)[0]
    source = next(jdk.ROOT.glob("java-client/core/client/src/main/**/Micromamba.java")).read_text()
    paths = ["linux-64/micromamba-{}.tar.bz2".format(re.search(r'"linux-64",\s*"(.*?)"', source)[1])]
    for name in ("linux-64", "noarch"):
        index = {"info": {"subdir": name}, "packages": {}, "packages.conda": {}}
        for each in (each for each in records if each["subdir"] == name):
            kept = {key: value for key, value in each.items() if key not in ("url", "channel", "fn")}
            index["packages.conda" if each["fn"].endswith(".conda") else "packages"][each["fn"]] = kept
            paths.append(f"{name}/{each['fn']}")
        (folder / "conda-forge" / name).mkdir(parents=True)
        (folder / "conda-forge" / name / "repodata.json").write_text(json.dumps(index))
    for each in paths:
        urllib.request.urlretrieve(f"{channel}/{each}", folder / "conda-forge" / each)


class Mirror(http.server.ThreadingHTTPServer):
    """It is also a proxy, that has these files for every host."""

    def __init__(self, folder: Path):
        super().__init__(("127.0.0.1", 0), functools.partial(_Handler, directory=folder))
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.asked: list[str] = []
        self.logins: set[str] = set()
        self.faults: dict[str, str] = {}
        self.has_stalled, self.is_over = threading.Event(), threading.Event()


@contextlib.contextmanager
def serving(folder: Path):
    with Mirror(folder) as mirror:
        threading.Thread(target=mirror.serve_forever).start()
        try:
            yield mirror
        finally:
            mirror.is_over.set()
            mirror.shutdown()


class _Handler(http.server.SimpleHTTPRequestHandler):
    def send_head(self):
        self.server.asked.append(self.path)
        if login := self.headers["Proxy-Authorization"]:
            self.server.logins.add(base64.b64decode(login.split()[1]).decode())
        self.fault = next((fault for part, fault in self.server.faults.items() if part in self.path), None)
        self.path = urllib.parse.urlsplit(self.path).path
        return self.send_error(404) if self.fault == "missing" else super().send_head()

    def copyfile(self, source, outputfile):
        content = source.read()
        half = len(content) // 2
        if self.fault == "altered":
            content = content[:half] + bytes([content[half] ^ 1]) + content[half + 1 :]
        outputfile.write(content[:half] if self.fault in ("cut", "stalled") else content)
        if self.fault == "stalled":
            self.server.has_stalled.set()
            self.server.is_over.wait()

    def log_message(self, *_):
        pass
