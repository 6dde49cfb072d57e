"""The real Dockerfiles and the real manifest, under Podman. It takes root, and the images of build-images."""

import contextlib
import json
import os
import re
import subprocess
import time

import yaml

from tests.jvm.jdk import ROOT
from tests.support import credentials
from tests.support.credentials import TOKEN

STORE = ROOT / "build" / "containers"
VARIABLES = {"CONTAINERS_CONF": f"{STORE}/containers.conf", "CONTAINERS_STORAGE_CONF": f"{STORE}/storage.conf"}
STRICT = ("--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--network=none", "--pull=never")


def podman(*words, check=True):
    done = subprocess.run(
        ["podman", *map(str, words)], env=os.environ | VARIABLES, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0 or not check, done.stderr
    return done


def await_log(container, pattern):
    for _ in range(120):
        logs = podman("logs", container)
        if found := re.search(pattern, logs.stdout, re.DOTALL):
            return found
        time.sleep(0.5)
    raise AssertionError(f"{container} never printed {pattern!r}:\n{logs.stdout}{logs.stderr}")


@contextlib.contextmanager
def container(*words):
    name = podman("run", "--detach", *STRICT, *words).stdout.strip()
    try:
        yield name
    finally:
        podman("rm", "--force", "--volumes", "--time=0", name)


def test_the_pod_shares_memory_across_users_and_outlives_a_segfault_and_its_sidecar(tmp_path):
    pod = yaml.safe_load((ROOT / "deploy/kubernetes.yaml").read_text())
    pod["metadata"]["name"] = name = f"executioner-{os.getpid()}"
    spec = pod["spec"]
    # Podman would wait for a native sidecar to end, has no kubelet to probe or restart, and keeps secrets its own way.
    sidecar = spec.pop("initContainers")[0]
    probe = sidecar["livenessProbe"]["exec"]["command"]
    for field in ("restartPolicy", "startupProbe", "livenessProbe", "ports"):
        del sidecar[field]
    spec["containers"].insert(0, sidecar)
    spec["restartPolicy"] = "Never"
    (tmp_path / "secret").mkdir(0o755)
    (tmp_path / "secret/token").write_text(TOKEN)
    spec["volumes"][0] = {"name": "token", "hostPath": {"path": str(tmp_path / "secret")}}
    (manifest := tmp_path / "pod.yaml").write_text(yaml.safe_dump(pod))
    server, app = f"{name}-executioner", f"{name}-app"
    try:
        podman("kube", "play", "--network=none", manifest)
        call = await_log(app, r"survived SIGSEGV in call (\S+).*round 1: 42.0 with no copy")[1]
        assert call in podman("logs", server).stderr
        assert [podman("exec", each, "id", "-u").stdout for each in (server, app)] == ["10001\n", "20002\n"]
        assert int(podman("exec", app, "df", "--output=size", "-m", "/dev/shm").stdout.split()[1]) <= 64
        assert podman("exec", server, *probe).stdout == "healthy\n"

        podman("kill", server)
        podman("wait", server)
        last = re.findall(r"round (\d+)", podman("logs", app).stdout)[-1]
        podman("start", server)
        await_log(app, rf"round {int(last) + 2}: .*42.0 with no copy")
    finally:
        podman("kube", "down", manifest, check=False)
        podman("volume", "prune", "--force")


def test_the_image_is_strict_healthy_extensible_and_can_confine():
    with container("--memory=1g", "executioner", "serve", "--sandbox", "--socket-group=executioner") as server:
        await_log(server, '"ready": true')
        podman("healthcheck", "run", server)
        assert podman("exec", server, "cat", "/proc/1/comm").stdout == "tini\n"
        status = json.loads(podman("exec", server, "executioner", "status", "--json").stdout)
        assert (status["sandbox"], status["shared_memory_limit_bytes"]) == (True, 512 << 20)
        run = ("exec", server, "executioner", "run", "--connect=unix:///run/executioner/server.sock", "-c")
        assert "PermissionError" in podman(*run, "import ml_dtypes, os; os.listdir('/run')", check=False).stderr

        # As in compose.yaml.
        connect = "--env=EXECUTIONER_CONNECT=unix:///run/executioner/server.sock"
        with container(f"--volumes-from={server}", "--group-add=10001", connect, "executioner-app") as app:
            await_log(app, "round 1: 42.0 with no copy")
        podman("stop", server)
        assert podman("wait", server).stdout == "0\n"


def test_compose_accepts_its_file():
    config = subprocess.check_output(
        ["docker-compose", "--file", ROOT / "deploy/compose.yaml", "config", "--format=json"]
    )
    builds = [service["build"] for service in json.loads(config)["services"].values()]
    assert [os.path.isfile(os.path.join(each["context"], each["dockerfile"])) for each in builds] == [True, True]


def test_the_settings_of_the_scaled_service_start_a_healthy_server(tmp_path):
    _, deployment, _ = yaml.safe_load_all((ROOT / "deploy/kubernetes-service.yaml").read_text())
    (server,) = deployment["spec"]["template"]["spec"]["containers"]
    credentials.make(tmp_path, "executioner")
    for each in ("crt", "key"):
        (tmp_path / f"server.{each}").rename(tmp_path / f"tls.{each}")
    tmp_path.chmod(0o755)
    words = [f"--env={each['name']}={each['value']}" for each in server["env"]]
    words += [f"--volume={tmp_path}:{each['mountPath']}:ro" for each in server["volumeMounts"] if "readOnly" in each]
    with container(*words, server["image"]) as running:
        await_log(running, '"ready": true')
        assert podman("exec", running, *server["readinessProbe"]["exec"]["command"]).stdout == "healthy\n"
