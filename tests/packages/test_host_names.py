"""The command and the Python client reach hosts as Compose names them."""

from tests.packages.support import check
from tests.support.odd_names import secrets_for
from tests.support.server import EXECUTIONER, environment, serve


def test_a_name_with_an_underscore_connects_with_tls_and_without(tmp_path):
    """The name is loopback's, in a file that only the command's mount namespace has."""
    secrets = secrets_for(tmp_path, "my_host")
    (tmp_path / "hosts").write_text("127.0.0.1 my_host\n::1 my_host\n")
    unshared = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount --bind hosts /etc/hosts && exec "$@"', "-"]
    token = ["--token-file", secrets["token"]]
    for serving, connecting in ((token, ["--insecure-plaintext"]), (secrets.server_flags(), ["--tls-ca", "ca.crt"])):
        with serve("--bind", "127.0.0.1:0", *serving) as server:
            run = [EXECUTIONER, "run", "--connect", server.tcp.replace("127.0.0.1", "my_host"), *token, *connecting]
            assert check(*unshared, *run, "-c", "print(6 * 7)", cwd=tmp_path, env=environment()) == "42\n"
