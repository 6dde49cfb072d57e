"""A running server follows the files of its tokens and certificates."""

import shutil
from pathlib import Path

import pytest

import executioner.client
from executioner.errors import UnauthenticatedError
from tests.support import credentials
from tests.support.cli import executioner as command
from tests.support.credentials import TOKEN
from tests.support.server import serve

NEW = "a-newer-token-0123456789"


@pytest.fixture
def own(tmp_path):
    return credentials.make(tmp_path, "localhost")


def opens(server, token):
    try:
        with executioner.client.connect(server.target, token=token):
            return True
    except UnauthenticatedError:
        return False


def test_tokens_overlap_and_a_spoilt_file_changes_nothing(own):
    file = Path(own["token"])
    with serve("--token-file", str(file)) as server:
        for text, expected in [
            (TOKEN, [True, False]),
            (f"{NEW}\r\n{TOKEN}\r\n", [True, True]),
            (NEW, [False, True]),
            ("", [False, True]),
            ("short", [False, True]),
        ]:
            file.write_bytes(text.encode())
            assert [opens(server, TOKEN), opens(server, NEW)] == expected
        assert "at least 16 characters" in server.log()


def test_a_new_certificate_counts_once_its_key_has_come(own):
    def trusted():
        run = ("run", "-c", "1", "--connect", server.tcp, "--token-file", own["token"], "--tls-ca")
        return [each for each in ("ca.crt", "other-ca.crt") if not command(*run, own[each]).returncode]

    with serve("--bind", "localhost:0", *own.server_flags()) as server:
        shutil.copy(own["stranger.crt"], own["server.crt"])
        assert trusted() == ["ca.crt"]
        shutil.copy(own["stranger.key"], own["server.key"])
        assert trusted() == ["other-ca.crt"]
