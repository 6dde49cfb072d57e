"""Confined code sees only what it was given. Every secret here is made up, and every process is the test's own."""

import contextlib
import json
import os
import socket
import ssl
import subprocess
import sys
import threading

import pytest
import trustme

from executioner.client import WorkspaceSpec, connect
from executioner.errors import UnavailableError
from tests.support import workspaces
from tests.support.cli import executioner
from tests.support.sandboxes import HOSTS, NO_NAMESPACES, OTHER_LISTENER, behind, client_of
from tests.support.server import EXECUTIONER

pytestmark = pytest.mark.linux
SECRET = "made-up-password"


def value(workspace, code):
    return eval(workspaces.value(workspace, code) or "None")


@pytest.fixture(scope="module", params=HOSTS)
def host(request):
    landlock, launcher = HOSTS[request.param]
    with client_of("--sandbox", landlock=landlock, launcher=launcher) as py:
        yield py


@pytest.fixture(scope="module")
def workspace(host):
    with host.open_workspace() as opened:
        yield opened


@pytest.fixture
def everywhere(host, workspace):
    """Gives the value of some code in a workspace, in its restored copy, in a session and in that one's fork."""

    def evaluate(code):
        values = [value(workspace, code)]
        workspace.rollback(workspace.checkpoint())
        with host.open_session() as session, session.fork() as fork:
            return [*values, value(workspace, code), session.eval(code), fork.eval(code)]

    return evaluate


@contextlib.contextmanager
def bystander():
    """A process with a password among its arguments."""
    with subprocess.Popen(["sh", "-c", "echo; read line", SECRET], stdin=-1, stdout=-1) as process:
        process.stdout.readline()
        yield process.pid


WAYS_TO_ARGUMENTS = """
import os, subprocess
def read(path, flags=os.O_RDONLY, **where):
    with open(os.open(path, flags, **where), 'rb') as file:
        return file.read().decode()
def linked():
    os.symlink(f'/proc/{pid}/cmdline', name := os.urandom(4).hex())
    return read(name)
def shows(way):
    try:
        return 'made-up' in way()
    except OSError:
        return False
ways = {
    'plain': lambda: read(f'/proc/{pid}/cmdline'),
    'of a thread': lambda: read(f'/proc/{pid}/task/{pid}/cmdline'),
    'from its own folder': lambda: read(f'/proc/self/../{pid}/cmdline'),
    'from its own root': lambda: read(f'/proc/self/root/proc/{pid}/cmdline'),
    'relative': lambda: read('cmdline', dir_fd=os.open(f'/proc/{pid}', os.O_PATH)),
    'reopened': lambda: read(f'/proc/self/fd/{os.open(f"/proc/{pid}/cmdline", os.O_PATH)}'),
    'to create': lambda: read(f'/proc/{pid}/cmdline', os.O_CREAT),
    'to write': lambda: read(f'/proc/{pid}/cmdline', os.O_RDWR),
    'linked': linked,
    'by a child': lambda: subprocess.getoutput(f'cat /proc/{pid}/cmdline'),
}
[name for name, way in ways.items() if shows(way)]
"""


def test_it_gets_no_other_processes_arguments(everywhere):
    with bystander() as pid:
        assert everywhere(f"pid = {pid}{WAYS_TO_ARGUMENTS}") == [[]] * 4


def test_those_ways_do_show_the_arguments_outside_the_sandbox(server, tmp_path):
    with bystander() as pid, connect(server.target) as py:
        shown = py.eval(f"import os; os.chdir({str(tmp_path)!r}); pid = {pid}{WAYS_TO_ARGUMENTS}")
    assert len(set(shown) - {"to write"}) == 9  # That one needs root.


OWN_PROCESSES = """
import multiprocessing, os, pathlib, psutil, subprocess, threading
def text(path):
    return pathlib.Path(path).read_text()
def knows_itself():
    assert text('/proc/self/stat').split()[0] == text(f'/proc/{os.getpid()}/stat').split()[0] == str(os.getpid())
    assert text('/proc/thread-self/stat').split()[0] == str(threading.get_native_id())
    assert '[stack]' in text('/proc/self/maps') and 'pos:' in text('/proc/self/fdinfo/1')
    assert all(text(f'/proc/self/task/{each}/comm') for each in os.listdir('/proc/self/task'))
    assert '/proc' in text('/proc/mounts') and '1' in os.listdir('/proc/self/fd')
knows_itself()
fork = multiprocessing.Process(target=knows_itself)
fork.start(), fork.join()
assert fork.exitcode == 0
assert 'processor' in text('/proc/cpuinfo') and 'MemTotal' in text('/proc/meminfo')
assert int(text('/proc/sys/kernel/pid_max'))
me = psutil.Process()
assert me.memory_full_info().uss and me.cpu_times() and me.cmdline() and psutil.virtual_memory().total
assert subprocess.getoutput('cd /proc/self && cat /proc/self/comm comm') == 'cat\\nsh'
with subprocess.Popen(['cat', '-'], stdin=-1, stdout=-1, bufsize=0) as child:
    child.stdin.write(b'a'), child.stdout.read(1)
    assert [each.cmdline() for each in me.children()] == [['cat', '-']]
    listed = {each.pid for each in psutil.process_iter(['cmdline']) if each.info['cmdline']}
listed == {me.pid, child.pid}
"""


def test_it_still_reads_about_its_own_processes_and_the_machine(everywhere):
    assert everywhere(OWN_PROCESSES) == [True] * 4


def test_files_open_as_they_do_elsewhere(workspace):
    code = """
import errno, os, subprocess
def error(*arguments):
    try:
        os.close(os.open(*arguments))
    except OSError as raised:
        return errno.errorcode[raised.errno]
os.mkfifo('pipe'), os.symlink('loop', 'loop'), os.symlink(os.path.abspath('file'), 'link')
created = os.open('file', os.O_CREAT, 0o600)
assert (os.get_blocking(created), os.get_inheritable(created), os.stat('file').st_mode) == (True, False, 0o100600)
assert subprocess.getoutput('cat pipe & echo piped > pipe; wait; echo in | cat /dev/stdin') == 'piped\\nin'
os.close(os.open('locked', os.O_CREAT | os.O_EXCL, 0))
[error(each, 0) for each in ('link', '.', '/../usr', 'absent', 'file/', 'loop', 'locked')], error('link', os.O_NOFOLLOW)
"""
    assert value(workspace, code) == ([None, None, None, "ENOENT", "ENOTDIR", "ELOOP", "EACCES"], "ELOOP")


def test_files_and_folders_move_between_its_own_folders(workspace):
    code = """
import os, pathlib, subprocess, tempfile
os.makedirs('a/inner'), os.mkdir('b'), pathlib.Path('a/x').write_text('new'), pathlib.Path('b/x').write_text('old')
os.replace('a/x', 'b/x'), os.link('b/x', 'a/inner/y'), os.rename('a/inner/', 'b/inner')
os.symlink('nowhere', 'a/link'), os.rename('link', 'link', src_dir_fd=os.open('a', 0), dst_dir_fd=os.open('b', 0))
os.replace(tempfile.mkstemp()[1], os.path.abspath('b/temporary'))
subprocess.run('ln b/x a/z && mv a/z b/z && ln b/link a/link', shell=True, check=True)
try:
    os.rename('a', 'b/inner')
except OSError as error:
    refusal = error.strerror
sorted(os.listdir('b')), open('b/inner/y').read(), os.stat('b/x').st_nlink, os.readlink('a/link'), refusal
"""
    moved = ["inner", "link", "temporary", "x", "z"]
    assert value(workspace, code) == (moved, "new", 3, "nowhere", "Directory not empty")


def test_signals_make_no_move_fail_and_leave_no_descriptor_behind(workspace):
    code = """
import os, signal
os.mkdir('from'), os.mkdir('to')
before = len(os.listdir('/proc/self/fd'))
signal.signal(signal.SIGALRM, lambda *_: None), signal.siginterrupt(signal.SIGALRM, False)
signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
for name in range(100):
    os.mknod(f'from/{name}'), os.rename(f'from/{name}', f'to/{name}'), open('/proc/self/stat').close()
signal.setitimer(signal.ITIMER_REAL, 0)
len(os.listdir('to')), len(os.listdir('/proc/self/fd')) - before
"""
    assert value(workspace, code) == (100, 0)


def test_under_landlock_1_nothing_moves_into_or_out_of_its_folders(tmp_path):
    (tmp_path / "file").write_text("text")
    deeds = [
        "os.rename(f'{outside}/file', 'file')", "os.link(f'{outside}/file', 'file')",
        "os.rename('own', f'{outside}/own')", "os.link('own', f'{outside}/own')",
        "os.rename('link/file', 'file')", "os.rename('own', 'link/own')",
        "os.link(f'/proc/self/fd/{os.open(\"link/file\", 0)}', 'file', src_dir_fd=os.open('.', 0))",
        "os.rename('..', 'up')", "os.rename('own', '../../own')",
    ]  # fmt: skip
    with (
        client_of(f"--import-path={tmp_path}", landlock="1", launcher=NO_NAMESPACES) as py,
        py.open_workspace() as workspace,
    ):
        value(workspace, f"import os; outside = {str(tmp_path)!r}; os.symlink(outside, 'link'); os.mknod('own')")
        errors = {getattr(workspace.execute(deed).error, "type", deed) for deed in deeds}
        assert (errors - {"PermissionError", "OSError"}, workspace.files()) == (set(), ["own"])
    assert [(each.name, each.stat().st_nlink) for each in tmp_path.iterdir()] == [("file", 1)]


def test_the_variable_makes_this_kernel_refuse_moves_as_landlock_1_does(tmp_path):
    code = "import os; from executioner.sandbox import kernel, landlock; kernel.forbid_new_privileges()\n"
    code += "landlock.restrict([], ['.']); os.makedirs('a/x'); os.rename('a/x', 'x')"
    variables = os.environ | {"EXECUTIONER_LANDLOCK_VERSION": "1"}
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert "Invalid cross-device link" in done.stderr


def test_another_listener_on_an_older_kernel_is_named_in_the_refusal():
    with client_of(landlock="5", launcher=OTHER_LISTENER) as py:
        with pytest.raises(UnavailableError, match=r"seccomp listener.*WSL2.*Linux 6\.12") as refusal:
            py.open_workspace()
        assert "Traceback" not in str(refusal.value)
        assert ("seccomp listener" in py.unavailable()["sandbox"], py.eval("1")) == (True, 1)
    variables = os.environ | {"EXECUTIONER_LANDLOCK_VERSION": "5"}
    command = [*OTHER_LISTENER, EXECUTIONER, "serve", "--sandbox"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=60)
    assert (done.returncode, "seccomp listener" in done.stderr, "Traceback" in done.stderr) == (3, True, False)


def test_with_another_listener_a_newer_kernel_hides_arguments_too():
    with client_of(launcher=OTHER_LISTENER) as py, py.open_workspace() as workspace, bystander() as pid:
        assert value(workspace, f"pid = {pid}{WAYS_TO_ARGUMENTS}") == []
        assert value(workspace, "import psutil; psutil.Process().memory_info().rss < psutil.virtual_memory().total")
        workspace.rollback(workspace.checkpoint())
        assert value(workspace, "pid") == pid


# Counts the copies of a text in this process's memory. The text is given in halves, so that the code itself has none.
IN_MEMORY = """
def copies(first, second):
    count = 0
    with open('/proc/self/mem', 'rb', 0) as memory:
        for line in open('/proc/self/maps').readlines():
            start, end = (int(each, 16) for each in line.split()[0].split('-'))
            if line.split()[1] == 'rw-p' and end - start < 20 << 20:
                memory.seek(start)
                count += sum(each.startswith(second) for each in memory.read(end - start).split(first))
    return count
"""


def test_a_worker_gets_only_harmless_variables_and_those_that_are_named(tmp_path):
    (tmp_path / "preloaded.py").write_text("import os; seen = dict(os.environ)")
    code = f"""{IN_MEMORY}
import json, os, preloaded, subprocess
found = [os.environ.get(name) for name in ('PASSWORD', 'HTTPS_PROXY', 'NAMED', 'SET', 'TZ', 'OMP_NUM_THREADS')]
print(json.dumps([found, copies(b'made-up', b'-password'), copies(b'passed', b'-on') > 0]))
"""
    variables = {"PASSWORD": SECRET, "HTTPS_PROXY": f"http://me:{SECRET}@proxy.invalid", "NAMED": "passed-on"}
    variables |= {"TZ": "Asia/Tokyo", "OMP_NUM_THREADS": "1"}
    flags = ["--import-path", tmp_path, "--preload", "preloaded", "--environment", "NAMED", "--environment", "SET=1"]
    done = executioner("run", "--sandbox", *flags, "-c", code, env=variables)
    assert json.loads(done.stdout) == [[None, None, "passed-on", "1", "Asia/Tokyo", "1"], 0, True], done.stderr


def test_one_tenants_variables_are_not_in_the_memory_of_the_next():
    with client_of("--sandbox") as py:
        with py.open_workspace(WorkspaceSpec(environment={f"P{n}": SECRET * 200 for n in range(20)})) as workspace:
            assert value(workspace, f"{IN_MEMORY}copies(b'made-up', b'-password')") > 0
        # The first has waited on standby since before the workspace.
        assert [py.eval(f"{IN_MEMORY}copies(b'made-up', b'-password')") for _ in range(2)] == [0, 0]


def test_it_has_no_way_to_write_to_a_read_only_array(host):
    code = """
import ctypes, gc, mmap, os
memory = next(each for each in gc.get_objects() if type(each).__name__ == 'Memory')
def ways_to_write(array):
    segment, libc = memory.fetch(array.base.loan.number), ctypes.CDLL(None)
    def works(way):
        try:
            return way() != -1
        except OSError:
            return False
    ways = (
        lambda: libc.mprotect(ctypes.c_void_p(array.ctypes.data), 4096, mmap.PROT_WRITE),
        lambda: os.pwrite(segment, b'a', 0),
        lambda: os.fchmod(segment, 0o666),
        lambda: os.open(f'/proc/self/fd/{segment}', os.O_RDWR),
    )
    return [works(way) for way in ways], int(array[1])
"""
    with host.open_session(code) as session, host.allocate("uint8", 100_000) as shared:
        shared.array[1] = 7
        assert list(session.function("ways_to_write")(shared)) == [[False] * 4, 7]
        assert session.function("ways_to_write")(shared.writable())[0][:2] == [True, True]
        assert shared.array[0] == ord("a")


# As an unprivileged server, which may not look at /proc/PID/map_files.
@pytest.mark.parametrize("launcher", [(), behind("kernel.drop_privileges()")], ids=["as it is", "unprivileged"])
def test_a_deleted_file_that_is_only_mapped_counts_against_the_disk_limit(launcher):
    code = """
import ctypes, mmap, tempfile
def keep_mapped(size):
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(bytes(size))
        ctypes.CDLL(None).mmap(None, ctypes.c_size_t(size), mmap.PROT_READ, mmap.MAP_SHARED, file.fileno(), None)
keep_mapped(3 << 20)
"""
    with client_of(launcher=launcher) as py, py.open_workspace(WorkspaceSpec(disk_limit=8 << 20)) as workspace:
        value(workspace, code)
        # It stays busy, since files are counted only while an interpreter is at work.
        assert workspace.execute("keep_mapped(3 << 20), keep_mapped(3 << 20)\nwhile True: pass").error.limit == "disk"


@contextlib.contextmanager
def tls_server(authority):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)

    def greet():
        with contextlib.suppress(OSError):
            while True:
                with context.wrap_socket(listener.accept()[0], server_side=True) as connection:
                    connection.sendall(b"hello")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=greet)).start()
        try:
            yield listener.getsockname()
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            thread.join()


@pytest.mark.parametrize(
    ("variable", "place", "landlock"),
    [("SSL_CERT_FILE", "ssl/cert.pem", ""), ("SSL_CERT_DIR", "ssl/certs", ""), ("SSL_CERT_DIR", "ssl/certs", "0")],
)
def test_with_the_network_it_reads_the_certificates_and_no_key_beside_them(tmp_path, variable, place, landlock):
    """The layout is Arch's and SUSE's: links lead from OpenSSL's folder to where the certificates are generated."""
    authority = trustme.CA()
    for folder in ("ssl", "generated/pem", "generated/extracted"):
        (tmp_path / folder).mkdir(parents=True)
    authority.cert_pem.write_to_path(bundle := tmp_path / "generated/extracted/bundle.pem")
    hashed = subprocess.check_output(["openssl", "x509", "-noout", "-subject_hash", "-in", bundle], text=True).strip()
    (tmp_path / f"generated/pem/{hashed}.0").symlink_to("../extracted/bundle.pem")
    (tmp_path / "ssl/certs").symlink_to("../generated/pem")
    (tmp_path / "ssl/cert.pem").symlink_to(f"certs/{hashed}.0")
    keys = [str(tmp_path / each / "site.pem") for each in ("ssl", "ssl/certs", "generated/extracted")]
    for each in keys:
        authority.issue_cert("site.invalid").private_key_and_cert_chain_pem.write_to_path(each)
    with (
        tls_server(authority) as address,
        client_of("--sandbox", "--sandbox-network", landlock=landlock, **{variable: str(tmp_path / place)}) as py,
        py.open_workspace(WorkspaceSpec(network=True)) as workspace,
    ):
        code = f"""
import socket, ssl, subprocess
plain = socket.create_connection({address!r})
greeting = ssl.create_default_context().wrap_socket(plain, server_hostname='127.0.0.1').recv(5)
[greeting, 'KEY' in subprocess.run(['cat', *{keys!r}], capture_output=True, text=True).stdout]
"""
        assert value(workspace, code) == py.eval(code) == [b"hello", False]
