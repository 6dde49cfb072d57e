"""Certificates for names such as `my_host`, which trustme refuses."""

import datetime
from pathlib import Path

import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from tests.support import credentials


def secrets_for(folder: Path, *hosts: str) -> credentials.Secrets:
    secrets, authority = credentials.make(folder, "localhost"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.crt")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = x509.CertificateBuilder(
        issuer_name=x509.load_pem_x509_certificate(authority.cert_pem.bytes()).subject,
        subject_name=x509.Name.from_rfc4514_string("O=Tests"),
        public_key=serialization.load_pem_private_key((folder / "server.key").read_bytes(), None).public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - day,
        not_valid_after=now + day,
    ).add_extension(x509.SubjectAlternativeName(list(map(x509.DNSName, hosts))), critical=False)
    key = serialization.load_pem_private_key(authority.private_key_pem.bytes(), None)
    (folder / "server.crt").write_bytes(certificate.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))
    return secrets
