"""The files that hold this machine's trusted certificates. They are named one by one, since keys lie beside them."""

import contextlib
import os
import re
import ssl
from collections.abc import Mapping

# Other programs, and wheels that bring their own OpenSSL, look where their makers' systems have them.
_USUAL_FILES = (
    "/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem", "/etc/pki/tls/cert.pem", "/etc/ssl/certs/java/cacerts",
    "/etc/pki/java/cacerts",
)  # fmt: skip
_USUAL_FOLDERS = (
    "/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust/extracted/pem", "/etc/pki/ca-trust/extracted/openssl",
    "/etc/pki/ca-trust/source/anchors",
)  # fmt: skip
_CERTIFICATE = re.compile(rb"-----BEGIN ((TRUSTED |X509 )?CERTIFICATE|X509 CRL)-----")


def files(variables: Mapping[str, str]) -> list[str]:
    """`variables` are the workers'. The paths may lead through links."""
    built_in = ssl.get_default_verify_paths()
    named = [variables.get(name, "") for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")]
    found = [os.path.abspath(each) for each in (*named, built_in.openssl_cafile, *_USUAL_FILES) if _public_part(each)]
    folders = [*variables.get("SSL_CERT_DIR", "").split(os.pathsep), built_in.openssl_capath, *_USUAL_FOLDERS]
    listed: dict[str, list[str]] = {}
    for folder in map(os.path.abspath, filter(os.path.isdir, [*folders, *named])):
        if (real := os.path.realpath(folder)) in listed:
            names = listed[real][:1]  # One is enough to bring this name of the folder into a private view.
        else:
            names = listed[real] = _certificates_in(folder)
        found += [os.path.join(folder, name) for name in names]
    return found


def _certificates_in(folder: str) -> list[str]:
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return []
    return [name for name in names if _CERTIFICATE.search(_public_part(os.path.join(folder, name)))]


def _public_part(path: str) -> bytes:
    """The whole file, or nothing if it has a private key."""
    with contextlib.suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return b"" if b"PRIVATE KEY-----" in (content := file.read()) else content
    return b""
