"""A token and certificates, in files."""

from dataclasses import dataclass
from pathlib import Path

import trustme
from cryptography.hazmat.primitives import serialization

TOKEN = "c0ffee-this-is-the-token-0123456789"


@dataclass(frozen=True)
class Secrets:
    folder: Path

    def __getitem__(self, name: str) -> str:
        return str(self.folder / name)

    def server_flags(self) -> list[str]:
        return ["--token-file", self["token"], "--tls-cert", self["server.crt"], "--tls-key", self["server.key"]]


def make(folder: Path, *hosts: str) -> Secrets:
    (folder / "token").write_text(TOKEN + "\n")
    ours, other = trustme.CA(), trustme.CA()
    ours.cert_pem.write_to_path(folder / "ca.crt")
    other.cert_pem.write_to_path(folder / "other-ca.crt")
    for name, authority in (("server", ours), ("client", ours), ("stranger", other)):
        issued = authority.issue_cert(*hosts)
        issued.cert_chain_pems[0].write_to_path(folder / f"{name}.crt")
        key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        (folder / f"{name}.key").write_bytes(key.private_bytes(*form))
    return Secrets(folder)
