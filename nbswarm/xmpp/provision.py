"""What a home needs before its XMPP server first starts: a CA, a certificate and accounts."""

from datetime import UTC, datetime, timedelta

from nbswarm.home import DOMAIN, Home, write_private
from nbswarm.store.accounts import Accounts


def provision(home: Home) -> None:
    """Make whatever is missing. Safe to run again, and from two processes at once."""
    with home.lock("provision"):
        if not all(path.exists() for path in (home.ca_file, home.cert_file, home.key_file)):
            _make_certificates(home)
        Accounts(home).provide_built_in()


def _make_certificates(home: Home) -> None:
    """The CA signs this one certificate, and its key is then forgotten, so it can't be stolen."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.x509.oid import ExtendedKeyUsageOID

    ca_key, key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    now = datetime.now(UTC)

    def sign(name: str, owner: ec.EllipticCurvePrivateKey, *more: x509.ExtensionType) -> bytes:
        public, is_ca = owner.public_key(), owner is ca_key
        usage = x509.KeyUsage(True, False, False, False, False, is_ca, is_ca, False, False)
        builder = (
            x509.CertificateBuilder(
                issuer_name=x509.Name.from_rfc4514_string("CN=nbswarm CA"),
                subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
                public_key=public,
                serial_number=x509.random_serial_number(),
                not_valid_before=now - timedelta(days=1),
                not_valid_after=now + timedelta(days=20 * 365),
            )
            .add_extension(x509.BasicConstraints(is_ca, 0 if is_ca else None), critical=True)
            .add_extension(usage, critical=True)
        )
        # Python 3.13 verifies strictly, and wants both key identifiers.
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(public),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()),
            *more,
        ):
            builder = builder.add_extension(extension, critical=False)
        return builder.sign(ca_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)

    names = x509.SubjectAlternativeName([x509.DNSName(DOMAIN)])
    purpose = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    secret = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    home.ca_file.unlink(missing_ok=True)  # written last, it marks a complete set
    write_private(home.key_file, secret)
    write_private(home.cert_file, sign(DOMAIN, key, names, purpose))
    write_private(home.ca_file, sign("nbswarm CA", ca_key))
