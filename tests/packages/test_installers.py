"""From one index, uv installs what pip would. Every index is on loopback."""

import contextlib
import functools
import http.server
import os
import shutil
import ssl
import sys
import threading
import zipfile

import pytest

from executioner.errors import UnavailableError
from executioner.launch import pips
from executioner.launch.installers import Installer
from executioner.launch.pips import Pip
from tests.jvm import jdk
from tests.packages.support import check, tool

VERSIONS = {"private": ["2", "4a1"], "extra": ["1"], "newer": ["3"]}


@contextlib.contextmanager
def serving(folder, tls=None):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"{'https' if tls else 'http'}://localhost:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def indexes(tmp_path_factory, secrets):
    """Their addresses. Each has other versions of one package."""
    root = tmp_path_factory.mktemp("indexes")
    for name, versions in VERSIONS.items():
        (folder := root / name / "sample").mkdir(parents=True)
        for version in versions:
            with zipfile.ZipFile(folder / f"sample-{version}-py3-none-any.whl", "w") as wheel:
                about = f"sample-{version}.dist-info"
                wheel.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: sample\nVersion: {version}\n")
                wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
                wheel.writestr(f"{about}/RECORD", "")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(secrets["server.crt"], secrets["server.key"])
    with serving(root) as plain, serving(root, tls) as secure:
        yield {name: f"{plain}/{name}" for name in VERSIONS} | {"secure": f"{secure}/private", "root": root}


@pytest.fixture(scope="module")
def newest_pip(tmp_path_factory):
    check(sys.executable, "-m", "pip", "download", "--dest", folder := tmp_path_factory.mktemp("pip"), "pip")
    return next(folder.iterdir())


@pytest.fixture
def home(tmp_path, monkeypatch, indexes, secrets):
    """Writes the user's files and sets their variables, in place of the machine's."""
    for name in list(os.environ):
        if name not in ("PATH", "PYTEST_CURRENT_TEST"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    # Should the settings under test be lost, the request for the public index ends on loopback.
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, indexes["extra"].rpartition("/")[0])
    monkeypatch.setenv("NO_PROXY", "localhost")

    def arrange(given):
        for name, text in ({"needs.txt": "sample"} | given).items():
            text = text.format(**indexes, ca=secrets["ca.crt"], other_ca=secrets["other-ca.crt"])
            if name.isupper():
                monkeypatch.setenv(name, text)
            else:
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(text)

    return arrange


def by_uv(folder, wheels=None):
    assert tool("uv")
    installer = Installer(folder / "env", (folder / "needs.txt").read_text())
    if wheels:
        installer.use_only(wheels)
    for command in (installer.create(), installer.install(["--requirement=needs.txt"])):
        check(*command, env=installer.variables)
    return version_in(folder / "env")


def by_pip(folder):
    options = ["--disable-pip-version-check", "--target", folder / "target"]
    check(sys.executable, "-m", "pip", "install", *options, "--requirement=needs.txt")
    return version_in(folder / "target")


def version_in(folder):
    (found,) = folder.rglob("sample-*.dist-info")
    return found.stem.removeprefix("sample-")


CONF = ".config/pip/pip.conf"
PRIVATE = "[global]\nindex-url = {private}\n"
LIKE_PIP = {
    "a strategy is no index": ({CONF: PRIVATE, "uv.toml": "index-strategy = 'first-index'"}, "2"),
    "nor is a named file": ({CONF: PRIVATE, "own.toml": "[pip]\nno-index = false", "UV_CONFIG_FILE": "own.toml"}, "2"),
    "an index in the file": ({CONF: PRIVATE + "extra-index-url = {newer}", "needs.txt": "-i {extra}\nsample"}, "1"),
    "a named file hides the user's": ({CONF: "[install]\npre = on", "n": PRIVATE, "PIP_CONFIG_FILE": "n"}, "2"),
    "either spelling": ({".pip/pip.conf": "[global]\nindex-url = {extra}", CONF: "[global]\nindex_url = {newer}"}, "3"),
    "shared folders": ({"s/pip/pip.conf": "[install]\nindex-url = {private}", "XDG_CONFIG_DIRS": "s"}, "2"),
    "constraints": ({CONF: PRIVATE + "extra-index-url = {extra}", "c": "sample<2", "PIP_CONSTRAINT": "c"}, "1"),
    "pre-releases": ({CONF: PRIVATE + "pre = yes"}, "4a1"),
    "its authority": ({CONF: "[global]\nindex-url = {secure}\ncert = {ca}", "SSL_CERT_FILE": "{other_ca}"}, "2"),
    "that of requests": ({"PIP_INDEX_URL": "{secure}", "REQUESTS_CA_BUNDLE": "{ca}"}, "2"),
}


@pytest.mark.parametrize(("given", "version"), LIKE_PIP.values(), ids=LIKE_PIP)
def test_uv_picks_the_version_that_pip_picks(home, tmp_path, given, version):
    home(given)
    assert (by_pip(tmp_path), by_uv(tmp_path)) == (version, version)


@pytest.fixture
def no_pip(monkeypatch):
    """As on Debian, without python3-venv."""
    monkeypatch.setattr(pips, "find", lambda _: None)


@pytest.mark.parametrize(("given", "version"), LIKE_PIP.values(), ids=LIKE_PIP)
def test_pips_settings_hold_where_there_is_no_pip(home, no_pip, tmp_path, given, version):
    home(given)
    assert by_uv(tmp_path) == version


def test_without_pip_a_broken_file_of_its_settings_is_named(home, no_pip, tmp_path):
    home({CONF: "index-url = http://me:hunter2@localhost"})
    with pytest.raises(UnavailableError, match=r"pip\.conf cannot be read: MissingSectionHeaderError$"):
        by_uv(tmp_path)


EXTRAS = {
    "in the settings": {CONF: PRIVATE + "extra-index-url = {extra}"},
    "the first of two": {CONF: PRIVATE + "extra-index-url =\n  {extra}\n  {newer}"},
    "in the file": {CONF: PRIVATE, "needs.txt": "--extra-index-url {extra}\nsample"},
}


@pytest.mark.parametrize("given", EXTRAS.values(), ids=EXTRAS)
def test_an_extra_index_goes_before_a_higher_version_elsewhere_unless_uv_is_told_otherwise(home, tmp_path, given):
    home(given)
    assert by_uv(tmp_path) == "1"
    shutil.rmtree(tmp_path / "env")
    home(given | {"UV_INDEX_STRATEGY": "unsafe-best-match"})
    assert by_uv(tmp_path) == by_pip(tmp_path) != "1"


@pytest.mark.parametrize(
    "given",
    [
        {"UV_DEFAULT_INDEX": "{extra}"},
        {".config/uv/uv.toml": "[pip]\nindex-url = '{extra}'"},
        {"pyproject.toml": "[[tool.uv.index]]\nurl = '{extra}'\ndefault = true"},
        {"PIP_EXTRA_INDEX_URL": "{extra}", "UV_INDEX_STRATEGY": "first-index"},
    ],
)
def test_what_uv_was_told_itself_goes_first(home, tmp_path, given):
    home({CONF: PRIVATE} | given)
    assert by_uv(tmp_path) == "1"


def test_a_folder_of_wheels_goes_with_pips_own_refusal_of_indexes(home, tmp_path, indexes):
    home({"PIP_NO_INDEX": "1"})
    assert by_uv(tmp_path, wheels=indexes["root"] / "newer/sample") == "3"


def test_the_newest_pip_tells_the_same_settings_as_this_one(home, tmp_path, newest_pip, indexes):
    home({".pip/pip.conf": "[global]\nindex-url = {extra}\n[install]\npre = on", CONF: "[global]\nindex_url = {newer}"})
    for pip in (Pip(sys.executable, ""), Pip(sys.executable, str(newest_pip))):
        assert pip.settings().items() >= {"index-url": indexes["newer"], "pre": "on"}.items()


def test_a_broken_file_of_pips_is_named_and_not_passed_over(home, tmp_path):
    home({CONF: "index-url = http://me:hunter2@localhost"})
    with pytest.raises(
        UnavailableError, match=r"pip's settings cannot be read; `.* config list` says which file"
    ) as refused:
        by_uv(tmp_path)
    assert "hunter2" not in str(refused.value)


def test_uv_trusts_the_systems_authorities(home, tmp_path, secrets):
    """Which only a mount namespace of the installer's own sees changed."""
    home({"PIP_INDEX_URL": "{secure}", "PIP_CONFIG_FILE": os.devnull})
    (tmp_path / "certs").mkdir()
    shutil.copy(secrets["ca.crt"], tmp_path / "certs/ca-certificates.crt")
    mounting = 'mount --bind certs /etc/ssl/certs && exec "$@"'
    code = "import pathlib, tests.packages.test_installers as t; print(t.by_uv(pathlib.Path.cwd()))"
    unshared = ["unshare", "--map-root-user", "--mount", "sh", "-c", mounting, "-", sys.executable, "-c", code]
    assert check(*unshared, env=os.environ | {"PYTHONPATH": str(jdk.ROOT)}) == "2\n"
