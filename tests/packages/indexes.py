"""Package indexes on loopback, with tiny wheels that say which index they are from."""

import base64
import contextlib
import functools
import http.server
import threading
import zipfile
from pathlib import Path

from tests.packages.support import tool

USER, PASSWORD = "me", "hunter2$@/x"
# Stand-ins for what the server and the tests of a project need.
NEEDED = ["grpcio", "msgpack", "numpy", "packaging", "prometheus_client", "protobuf", "threadpoolctl", "pytest"]
BACKEND = """
import pathlib, shutil
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    return pathlib.Path(shutil.copy(next(pathlib.Path().glob("*.whl")), wheel_directory)).name
"""


def write_wheel(folder: Path, name: str, version: str, origin: str, needs=(), script="") -> Path:
    """The same arguments give the same bytes."""
    about = f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files = {
        f"{name}.py": f"{origin} = {version!r}",
        f"{about}/METADATA": metadata + "".join(f"Requires-Dist: {each}\n" for each in needs),
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    } | ({f"{name}-{version}.data/scripts/{name}": script} if script else {})
    files[f"{about}/RECORD"] = "".join(f"{each},,\n" for each in (*files, f"{about}/RECORD"))
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(file := folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100755 << 16
            wheel.writestr(entry, text)
    return file


def write_source(folder: Path, name: str, origin: str, needs=(), tools=(), more="") -> None:
    """A project whose build needs only `tools`."""
    write_wheel(folder, name, "1", origin, needs)
    (folder / "backend.py").write_text(BACKEND)
    system = f"[build-system]\nrequires = {list(tools)}\nbuild-backend = 'backend'\nbackend-path = ['.']\n"
    project = f"[project]\nname = '{name}'\nversion = '1'\ndependencies = {list(needs)}\n"
    (folder / "pyproject.toml").write_text(system + project + more)


def fill(root: Path) -> None:
    """A stranger has published higher versions of the private packages, and one with the same number."""

    def publish(index, name, version, **more):
        write_wheel(root / index / name.replace("_", "-"), name, version, index, **more)

    for name in NEEDED:
        publish("public", name, "99")
    publish("public", "uv", "99", script=f'#!/bin/sh\nexec "{tool("uv")}" "$@"\n')
    publish("public", "top", "1", needs=["sample ; sys_platform != 'win32'"])
    for version in ("1", "2"):
        publish("public", "sample", version)
    publish("public", "other", "1")
    for index in ("private", "second", "guarded"):
        publish(index, "sample", "1")
    publish("private", "other", "5")


@contextlib.contextmanager
def serving(root: Path):
    """Yields its address and the paths that it is asked for. What is under /guarded needs the password."""
    asked = []
    expected = f"Basic {base64.b64encode(f'{USER}:{PASSWORD}'.encode()).decode()}"

    class Handler(http.server.SimpleHTTPRequestHandler):
        def send_head(self):
            asked.append(self.path)
            if self.path.startswith("/guarded") and self.headers["Authorization"] != expected:
                return self.send_error(401)
            return super().send_head()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=root)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()
