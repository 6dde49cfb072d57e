"""A package that belongs to a private index never comes from a public one. Every index is on loopback.

The installers are the real uv and pip. The index "public" stands in for PyPI, as the machine's mirror of it.
"""

import os
import re
import shutil
import sys
import tarfile
import tempfile
import types
from pathlib import Path
from urllib.parse import quote

import pytest

from executioner.common import pythons
from executioner.errors import InvalidRequestError, UnavailableError
from executioner.launch import locked, managed
from executioner.launch.needs import OF_THE_SERVER, Needs
from executioner.project import bundles, locks
from executioner.project.request import Request
from tests.jvm import jdk
from tests.packages import indexes
from tests.packages.indexes import PASSWORD, USER
from tests.packages.support import check, tool

PRIVATE, PUBLIC = "private = '1'", "public = '2'"
CONF = ".config/pip/pip.conf"


class Machine:
    """With a project in a folder that is not the working directory, as under Gradle."""

    def __init__(self, home, monkeypatch, served):
        self.home, self.root, self.said, self.uv = home, home / "my project", [], tool("uv")
        self.address, self.asked, self.served = served
        self._monkeypatch = monkeypatch
        self.root.mkdir()
        (home / "bin").mkdir()
        (home / "bin/uv").symlink_to(self.uv)
        (home / "bin/git").symlink_to(tool("git"))
        for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
            monkeypatch.delenv(name)
        # Should the settings under test be lost, the request for the real PyPI ends on loopback.
        proxies = {"HTTP_PROXY": self.address, "HTTPS_PROXY": self.address, "NO_PROXY": "127.0.0.1"}
        self.set({"HOME": str(home), "PATH": f"{home}/bin:/usr/bin:/bin", "PIP_INDEX_URL": "<public>"} | proxies)
        monkeypatch.chdir(home)
        monkeypatch.setitem(sys.modules, "uv", types.SimpleNamespace(find_uv_bin=lambda: self.uv))
        self.asked.clear()

    def set(self, given):
        """Variables, the user's hidden files, and the project's files. <NAME> is the address of an index."""
        for name, text in given.items():
            text = re.sub(r"<([a-z]+)>", rf"{self.address}/\1", text)
            text = text.replace("LOGIN:http://", f"http://{USER}:{quote(PASSWORD, safe='')}@")
            if name.isupper():
                self._monkeypatch.setenv(name, text)
            else:
                (file := (self.home if name[0] == "." else self.root) / name).parent.mkdir(parents=True, exist_ok=True)
                file.write_text(text)

    def lose_uv(self):
        (self.home / "bin/uv").unlink()
        assert not shutil.which("uv")

    def files(self):
        """As the Java client describes them."""
        names = ("pyproject.toml", "requirements.txt", "uv.lock", "poetry.lock", "uv.toml")
        found = [self.root / each for each in names if (self.root / each).exists()]
        return [str(each) for each in found if each.name in names[:2]], "\n".join(map(Path.read_text, found))

    def request(self, **more):
        files, text = self.files()
        listed = re.findall(r"^\w.*", text, re.MULTILINE) if files[0].endswith(".txt") else []
        places = {"root": str(self.root), "cache": str(self.home), "scratch": tempfile.mkdtemp(dir=self.home)}
        usual = {"python": None, "offline": False, "conda_requirements": [], "platforms": [], "installers": []}
        return Request("", files=files, files_text=text, listed=listed, **places, **usual | more)

    def lock(self):
        locks.update(self.request(), self.said.append)
        return locks.current(self.request())

    def bundle(self):
        """The lock was made without platforms, so that it needs no conda."""
        self._monkeypatch.setattr(locks, "current", lambda _: (self.root / locks.NAME).read_text())
        out = self.home / "classes/project"
        bundles.pack(self.request(bundle="wheels", platforms=["linux-64"], out=str(out)), self.said.append)
        return out

    def install(self, *requirements, **more):
        needs = Needs(requirements, **{"is_for_workers": False} | more)
        return Path(managed.python_with(needs, self.home / "cache", self.said.append).prefix)

    def install_files(self):
        files, text = self.files()
        return self.install(files=files, files_text=text)

    def has_asked_the_public(self):
        return "/public/sample/" in self.asked


def origin(environment, name="sample"):
    return next(environment.glob(f"lib/*/site-packages/{name}.py")).read_text()


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    indexes.fill(root := tmp_path_factory.mktemp("indexes"))
    with indexes.serving(root) as (address, asked):
        yield address, asked, root


@pytest.fixture
def machine(tmp_path, monkeypatch, served):
    return Machine(tmp_path, monkeypatch, served)


def project(*needs, more=""):
    return {"pyproject.toml": f"[project]\nname = 'app'\nversion = '1'\ndependencies = {list(needs)}\n{more}"}


def uv_index(name="private", kind="explicit = true", url=""):
    return f"[[tool.uv.index]]\nname = 'our-{name}'\nurl = '{url or f'<{name}>'}'\n{kind}\n"


def assigned(name="private", url=""):
    return f"[tool.uv.sources]\nSample = {{ index = 'our-{name}' }}\n{uv_index(name, url=url)}"


def poetry_index(priority, name="private"):
    return f"[[tool.poetry.source]]\nname = 'our-{name}'\nurl = '<{name}>'\npriority = '{priority}'\n"


def poetry(dependencies, more):
    return {"pyproject.toml": f"[tool.poetry.dependencies]\n{dependencies}\n{more}"}


PYPI = "[[tool.poetry.source]]\nname = 'PyPI'\npriority = 'primary'\n"
POETRY_LOCK = """
[[package]]
name = "sample"
version = "1"
source = { type = "legacy", url = "<private>", reference = "our-private" }
"""
BY_PLATFORM = f"""
[tool.uv.sources]
sample = [
  {{ index = 'our-second', marker = "sys_platform == 'darwin'" }},
  {{ index = 'our-private', marker = "sys_platform != 'darwin'" }},
]
{uv_index()}{uv_index("second")}"""
PROJECTS = {
    "an explicit index": project("sample", more=assigned()),
    "an indirect dependency": project("top", more=assigned()),
    "markers": project("sample", more=BY_PLATFORM),
    "markers on an indirect dependency": project("top", more=BY_PLATFORM),
    "a first index": project("top", more=uv_index(kind="")),
    "a uv.toml": project("sample") | {"uv.toml": "[[index]]\nurl = '<private>'"},
    "uv's older setting": project("sample", more="[tool.uv]\nextra-index-url = ['<private>']"),
    "a flat index": project("sample", more=assigned(url="<private>/sample/") + "format = 'flat'"),
    "a workspace's root": project("sample")
    | {"./pyproject.toml": f"[tool.uv.workspace]\nmembers = ['my *']\n{assigned()}"},
    "Poetry's explicit source": poetry("sample = { version = '*', source = 'our-private' }", poetry_index("explicit")),
    "Poetry beside [project]": project(
        "top", more=f"[tool.poetry.dependencies]\nsample = {{ source = 'our-private' }}\n{poetry_index('explicit')}"
    ),
    "Poetry's primary source": poetry("top = '*'", PYPI + poetry_index("primary")),
    "Poetry's lock": poetry("top = '*'", poetry_index("supplemental")) | {"poetry.lock": POETRY_LOCK},
    "an extra index in requirements.txt": {"requirements.txt": "--extra-index-url <private>\ntop"},
    "a public extra in requirements.txt": {"requirements.txt": "-i <private>\n--extra-index-url=<public>\ntop"},
}


@pytest.mark.parametrize("given", PROJECTS.values(), ids=PROJECTS)
def test_the_private_package_is_locked_and_installed_with_and_without_the_lock(machine, given):
    machine.set(given)
    assert origin(machine.install_files()) == PRIVATE
    assert origin(machine.install(lock=machine.lock())) == PRIVATE
    assert not machine.has_asked_the_public()


def test_an_explicit_index_serves_only_its_packages_and_only_where_they_are_needed(machine):
    unneeded = assigned().replace("Sample", "absent = { index = 'our-private' }\nsample")
    machine.set(project("top", "other", more=unneeded) | {"PIP_FIND_LINKS": "<public>/sample/"})
    lock = machine.lock()
    assert re.search(r"^sample==1 ; sys_platform != 'win32' \\\n.*\n +# from our-private$", lock, re.MULTILINE)
    assert "other==1" in lock
    assert "absent" not in lock + str(machine.asked)
    assert re.findall(r"\S+://\S+", lock) == [f"{machine.address}/private"]


def test_the_manuals_example_takes_only_its_own_package_from_its_index(machine):
    for index in ("public", "private"):
        for name in ("acme_models", "scikit_learn"):
            indexes.write_wheel(machine.served / index / name.replace("_", "-"), name, "1", index)
    example = (jdk.ROOT / "examples/private-index/pyproject.toml").read_text()
    machine.set({"pyproject.toml": example.replace("https://packages.example.com/simple", "<private>")})
    environment = machine.install_files()
    assert (origin(environment, "acme_models"), origin(environment, "scikit_learn")) == (PRIVATE, "public = '1'")


def test_each_platform_gets_the_index_of_its_marker(machine):
    machine.set(project("top", more=BY_PLATFORM))
    found = dict(re.findall(r"^sample==1 ; (.*) \\\n.*\n +# from (.*)$", machine.lock(), re.MULTILINE))
    assert found["sys_platform == 'darwin'"] == "our-second"
    assert sorted(found.values()) == ["our-private", "our-second"]


@pytest.mark.parametrize(
    ("marker", "expected"),
    [
        ("os_name == 'nt' or os_name == 'posix' and sys_platform != 'darwin'", PRIVATE),
        ("(os_name == 'nt' or os_name == 'posix') and sys_platform == 'darwin'", "public = '1'"),
    ],
)
def test_platforms_outside_a_sources_marker_get_the_usual_index(machine, marker, expected):
    more = assigned().replace("'our-private' }", f"'our-private', marker = \"{marker}\" }}")
    machine.set(project("sample==1", more=more))
    assert len(re.findall(r"^sample==1 ;", lock := machine.lock(), re.MULTILINE)) == 2
    assert origin(machine.install(lock=lock)) == expected


def test_a_package_of_the_tests_comes_from_its_index(machine):
    machine.set(project(more=f"[dependency-groups]\ndev = ['sample']\n{assigned()}"))
    lock = machine.lock()
    assert "sample" not in lock.partition(locked.TESTS_LINE)[0]
    assert origin(machine.install(lock=lock)) == PRIVATE


@pytest.mark.parametrize("more", [uv_index(kind="default = true"), poetry_index("primary")])
def test_a_projects_default_index_replaces_the_machines(machine, more):
    machine.set(project("sample", more=more) | {"UV_DEFAULT_INDEX": "<public>"})
    assert origin(machine.install_files()) == PRIVATE
    machine.set(project("top", more=more))
    with pytest.raises(UnavailableError, match="top was not found"):
        machine.install_files()


def test_poetrys_supplemental_source_is_asked_last(machine):
    indexes.write_wheel(machine.served / "second/rare", "rare", "1", "second")
    machine.set(poetry("sample = '*'\nrare = '*'", poetry_index("supplemental", "second")))
    environment = machine.install_files()
    assert (origin(environment), origin(environment, "rare")) == (PUBLIC, "second = '1'")


def test_an_index_that_only_uvs_lock_knows_is_used(machine):
    machine.set(project("top", more="requires-python = '>=3.11'"))
    given = [f"--index={machine.address}/private", f"--default-index={machine.address}/public"]
    check(machine.uv, "lock", "--python", sys.executable, *given, cwd=machine.root)
    assert origin(machine.install_files()) == origin(machine.install(lock=machine.lock())) == PRIVATE
    assert not machine.has_asked_the_public()


def test_what_uvs_lock_has_from_pypi_comes_from_the_machines_mirror(machine):
    listing = [machine.uv, "pip", "compile", "--offline", "--no-config", "--no-header", "--emit-index-url", "-"]
    pypi = check(*listing, "--python", sys.executable, input="").split()[1]
    entry = f"[[package]]\nname = 'sample'\nversion = '1'\nsource = {{ registry = '{pypi}' }}"
    machine.set(project("sample") | {"uv.lock": entry})
    assert "://" not in machine.lock()
    assert origin(machine.install_files()) == "public = '1'"
    machine.set({"PIP_INDEX_URL": "<private>", "PIP_EXTRA_INDEX_URL": pypi})
    assert origin(machine.install("sample")) == PRIVATE


MACHINES = {
    "a private extra": {"PIP_EXTRA_INDEX_URL": "<private>"},
    "a public extra": {"PIP_INDEX_URL": "<private>", "PIP_EXTRA_INDEX_URL": "<public>"},
    "a public extra before a private one": {CONF: "[global]\nextra-index-url =\n <public>\n <private>"},
    "pip's extra beside uv's mirror": {"PIP_EXTRA_INDEX_URL": "<private>", "UV_DEFAULT_INDEX": "<public>"},
    "uv's own": {".config/uv/uv.toml": "[[index]]\nname = 'ours'\nurl = '<guarded>'"}
    | {"UV_INDEX_OURS_USERNAME": USER, "UV_INDEX_OURS_PASSWORD": PASSWORD},
}


@pytest.mark.parametrize("given", MACHINES.values(), ids=MACHINES)
def test_the_machines_private_index_goes_first_and_stays_out_of_the_lock(machine, given):
    machine.set(given | project("top"))
    assert "public" not in origin(machine.install("top"))
    assert "://" not in (lock := machine.lock())
    assert "public" not in origin(machine.install(lock=lock))
    assert not machine.has_asked_the_public()
    if "UV_INDEX_OURS_USERNAME" in given:
        assert list(machine.bundle().glob("wheels/sample-1-*"))


@pytest.mark.parametrize(
    "given", [project("top", more=assigned()), project("top") | MACHINES["a private extra"]], ids=["project", "machine"]
)
def test_a_machine_without_uv_fetches_it_for_several_indexes(machine, given):
    machine.lose_uv()
    machine.set(given)
    environment = machine.install_files()
    assert origin(environment) == PRIVATE
    assert not machine.has_asked_the_public()
    assert not list(environment.rglob("uv"))


def test_a_machine_that_cannot_get_uv_refuses_several_indexes(machine):
    machine.lose_uv()
    machine.set({"PIP_INDEX_URL": "<second>", "PIP_EXTRA_INDEX_URL": "<private>"})
    with pytest.raises(UnavailableError, match=r"several indexes.*uv>=0\.9 is needed.*put it on the PATH"):
        machine.install("sample")


def test_pip_installs_and_bundles_a_lock_from_its_indexes(machine):
    """One package is only there as source, and the tool that builds it is public."""
    indexes.write_source(machine.home / "built-1", "built", "guarded", tools=["other"])
    (machine.served / "guarded/built").mkdir()
    with tarfile.open(machine.served / "guarded/built/built-1.tar.gz", "w:gz") as archive:
        archive.add(machine.home / "built-1", "built-1")
    more = assigned("guarded").replace("Sample", "built = { index = 'our-guarded' }\nsample")
    machine.set(project("top", more=f"[dependency-groups]\ndev = ['built']\n{more}") | LOGINS["Poetry's variables"])
    lock = machine.lock()
    out = machine.bundle()
    bundled = machine.install(
        lock=(out / locks.NAME).read_text(), wheels=str(out / "wheels"), offline=True, is_for_workers=True
    )
    assert origin(bundled) == "guarded = '1'"
    assert not machine.has_asked_the_public()
    machine.lose_uv()
    environment = machine.install(lock=lock)
    assert origin(environment) == origin(environment, "built") == "guarded = '1'"
    assert "hunter2" not in str(machine.said) + (out / "project.json").read_text()


LOGINS = {
    "uv's variables": {"UV_INDEX_OUR_GUARDED_USERNAME": USER, "UV_INDEX_OUR_GUARDED_PASSWORD": PASSWORD},
    "Poetry's variables": {
        "POETRY_HTTP_BASIC_OUR_GUARDED_USERNAME": USER,
        "POETRY_HTTP_BASIC_OUR_GUARDED_PASSWORD": PASSWORD,
    },
    "netrc": {".netrc": f"machine 127.0.0.1 login {USER} password {PASSWORD}"},
    "pip's settings": {"PIP_EXTRA_INDEX_URL": "LOGIN:<guarded>"},
    "a variable in the URL": {"SECRET": quote(PASSWORD, safe="")},
}


@pytest.mark.parametrize("kind", LOGINS)
def test_credentials_are_used_and_written_nowhere(machine, kind):
    url = f"{machine.address}/guarded".replace("//", "//me:${SECRET}@" if "SECRET" in LOGINS[kind] else "//")
    machine.set(project("sample", more=assigned("guarded", url)) | LOGINS[kind])
    lock = machine.lock()
    assert origin(machine.install(lock=lock)) == origin(machine.install_files()) == "guarded = '1'"
    assert "hunter2" not in lock + str(machine.said)
    assert not [each for each in machine.home.glob("cache/**/*") if each.is_file() and b"hunter2" in each.read_bytes()]


@pytest.mark.parametrize(
    "given",
    [
        project("sample", more=assigned("guarded", "LOGIN:<guarded>")),
        {"requirements.txt": "--extra-index-url LOGIN:<guarded>\nsample"},
        project("sample @ LOGIN:<guarded>/sample/sample-1-py3-none-any.whl"),
    ],
    ids=["an index", "an option", "a requirement"],
)
def test_a_password_in_a_projects_url_stays_out_of_the_lock_and_the_jar(machine, given):
    machine.set(given)
    lock = machine.lock()
    machine.set(LOGINS["netrc"])
    assert origin(machine.install(lock=lock)) == "guarded = '1'"
    assert "hunter2" not in lock + str(machine.said) + (machine.bundle() / "project.json").read_text()


@pytest.mark.parametrize(
    "given",
    [
        project("sample", more=assigned("guarded")),
        project("sample", more=uv_index("guarded", kind="")),
        project("sample") | {"PIP_EXTRA_INDEX_URL": "<guarded>"},
    ],
    ids=["explicit", "first", "pip's extra"],
)
def test_an_index_that_refuses_the_credentials_is_not_passed_over(machine, given):
    machine.set(given)
    for attempt in (machine.lock, machine.install_files):
        with pytest.raises(UnavailableError, match="401"):
            attempt()
    assert not machine.has_asked_the_public()


def test_a_locks_hashes_hold_on_the_private_index_and_at_another_address(machine):
    machine.set(project("sample", more=assigned()))
    lock = machine.lock()
    machine.set({"UV_INDEX": "our-private=<second>"})
    with pytest.raises(UnavailableError, match="Hash mismatch"):
        machine.install(lock=lock)


def test_uv_that_is_told_to_ignore_sources_is_not_believed(machine):
    machine.set(project("sample", more=assigned()) | {".config/uv/uv.toml": "no-sources = true"})
    with pytest.raises(UnavailableError, match=r"uv took sample==2 from \S+/public, and not from \S+/private"):
        machine.lock()


def test_a_changed_source_makes_the_lock_stale_and_gives_another_environment(machine):
    machine.set(project("sample", more=assigned() + uv_index("second")))
    first = machine.install(lock=machine.lock())
    for changed in (assigned("second") + uv_index(), assigned(url="<second>"), uv_index() + uv_index("second")):
        machine.set(project("sample", more=changed))
        with pytest.raises(InvalidRequestError, match="is older than"):
            locks.current(machine.request())
    machine.set(project("sample", more=assigned(url="<second>")))
    assert (origin(first), origin(machine.install(lock=machine.lock()))) == (PRIVATE, "second = '1'")


@pytest.mark.parametrize("is_locked", [False, True])
def test_the_servers_packages_come_through_the_projects_index_and_are_free_of_its_versions(machine, is_locked):
    indexes.write_wheel(machine.served / "public/protobuf", "protobuf", "3", "public")
    machine.set({"requirements.txt": "-i <public>\nprotobuf==3", "PIP_INDEX_URL": "<absent>"})
    files, text = machine.files()
    needs = Needs(lock=machine.lock()) if is_locked else Needs(files=files, files_text=text)
    folder = managed.folder_with(OF_THE_SERVER, pythons.own(), needs, machine.home / "cache", machine.said.append)
    assert Path(folder, "protobuf.py").read_text() == "public = '99'"
    environment = Path(managed.python_with(needs, machine.home / "cache", machine.said.append).prefix)
    assert origin(environment, "protobuf") == "public = '3'"
    assert not list(environment.rglob("grpcio*"))


def test_a_lock_of_version_1_is_current_and_installs(machine):
    """The sample was written by release 0.2.0, for this project and the index "public"."""
    machine.set(project("top", "other>=1", more="[dependency-groups]\ndev = ['pytest']"))
    shutil.copy(jdk.ROOT / "tests/data/executioner-1.lock", machine.root / locks.NAME)
    assert origin(machine.install(lock=locks.current(machine.request()))) == PUBLIC


ELSEWHERE = {
    "a path": project("sample", more="[tool.uv.sources]\nsample = { path = 'lib' }"),
    "a path for an indirect dependency": project("top", more="[tool.uv.sources]\nsample = { path = 'lib' }"),
    "a path with a marker": project(
        "sample", more="[tool.uv.sources]\nsample = [{ path = 'lib', marker = \"python_version >= '3'\" }]"
    ),
    "a path that is newer than the lock": project("sample", more="[tool.uv.sources]\nsample = { path = 'lib' }")
    | {"uv.lock": "[[package]]\nname = 'sample'\nversion = '2'\nsource = { registry = '<public>' }"},
    "a member of the workspace": project(
        "sample", more="[tool.uv.workspace]\nmembers = ['lib']\n[tool.uv.sources]\nsample = { workspace = true }"
    ),
    "Poetry's path beside [project]": project("sample", more="[tool.poetry.dependencies]\nsample = { path = 'lib' }"),
    "git": project("top", more="[tool.uv.sources]\nsample = { git = 'REPOSITORY' }"),
}


@pytest.mark.parametrize("given", ELSEWHERE.values(), ids=ELSEWHERE)
def test_a_source_that_has_no_hash_is_installed_and_refused_by_the_lock(machine, given):
    indexes.write_source(folder := machine.root / "lib", "sample", "local")
    for command in (["init"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a@localhost", "commit", "-m."]):
        check("git", *command, cwd=folder)
    machine.set({name: text.replace("REPOSITORY", folder.as_uri()) for name, text in given.items()})
    assert origin(machine.install_files()) == "local = '1'"
    with pytest.raises(InvalidRequestError, match=r"sample.* cannot be pinned by a hash"):
        machine.lock()
    assert not machine.has_asked_the_public()


def test_a_url_is_the_source_of_an_indirect_dependency(machine):
    machine.set(
        project("top", more="[tool.uv.sources]\nsample = { url = '<private>/sample/sample-1-py3-none-any.whl' }")
    )
    assert origin(machine.install(lock=machine.lock())) == PRIVATE
    machine.lose_uv()
    assert origin(machine.install_files()) == PRIVATE
    assert not machine.has_asked_the_public()


@pytest.mark.parametrize(
    ("source", "words"), [("index = 'ours'", "'ours', but does not declare it"), ("workspace = true", "no index, git")]
)
def test_a_source_that_cannot_be_found_is_refused(machine, source, words):
    machine.set(project("sample", more=f"[tool.uv.sources]\nsample = {{ {source} }}"))
    with pytest.raises(InvalidRequestError, match=words):
        machine.install_files()


@pytest.mark.parametrize(
    "more",
    [
        assigned(url="<private>/"),
        f"[tool.poetry.dependencies]\nsample = {{ source = 'our-private' }}\n{poetry_index('explicit')}",
    ],
    ids=["uv", "Poetry"],
)
def test_a_local_package_brings_its_own_sources(machine, more):
    indexes.write_source(machine.root, "lib", "local", needs=["sample"])
    machine.set({"pyproject.toml": (machine.root / "pyproject.toml").read_text() + more})
    assert origin(machine.install(str(machine.root), is_for_workers=True)) == PRIVATE


@pytest.mark.parametrize(
    "given",
    [
        {"requirements.txt": "./my project/lib"},
        project("sample", more="[tool.uv.sources]\nsample = { path = 'lib' }"),
    ],
    ids=["requirements.txt", "a source"],
)
def test_a_local_package_is_installed_again_when_its_content_changes(machine, given):
    machine.set(given)
    indexes.write_source(machine.root / "lib", "sample", "before")
    first = machine.install_files()
    machine.set({"lib/build/output": "", "lib/.idea/settings": ""})
    assert machine.install_files() == first
    indexes.write_wheel(machine.root / "lib", "sample", "1", "after")
    assert (origin(first), origin(machine.install_files())) == ("before = '1'", "after = '1'")
