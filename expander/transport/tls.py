"""The serving certificate. A new pair on disk is taken only once it has proved whole and matching."""

import logging
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import grpc
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from expander.core.syntax.problems import InputError
from expander.once import Once
from expander.service.running import Poller

log = logging.getLogger(__name__)

_POLL_SECONDS = 1
_CURVES = ("secp256r1", "secp384r1")


class _Pair(NamedTuple):
    key: bytes
    chain: bytes


class Certificate(Poller):
    def __init__(self, chain_path: Path, key_path: Path) -> None:
        self._chain_path, self._key_path = chain_path, key_path
        super().__init__("tls", _POLL_SECONDS, "keeping the old certificate")
        self._pair = self._read()
        self._leaf = self._check(self._pair)
        self._once = Once()
        self._warn_if_out_of_date()

    @property
    def expires_at(self) -> datetime:
        return self._leaf.not_valid_after_utc

    def credentials(self) -> grpc.ServerCredentials:
        served = self._pair

        def newer() -> grpc.ServerCertificateConfiguration | None:
            """Called at each handshake, so it touches no file."""
            nonlocal served
            if served is self._pair:
                return None
            served = self._pair
            return grpc.ssl_server_certificate_configuration([served])

        initial = grpc.ssl_server_certificate_configuration([served])
        return grpc.dynamic_ssl_server_credentials(initial, newer)  # type: ignore[arg-type]

    def poll(self) -> None:
        self._warn_if_out_of_date()
        pair = self._read()
        if pair == self._pair:
            return
        leaf = self._check(pair)
        if leaf.not_valid_after_utc < min(datetime.now(UTC), self.expires_at):
            raise InputError(f"the one in {self._chain_path} has expired")
        self._pair, self._leaf = pair, leaf
        log.info("serving a new certificate, which expires on %s", self.expires_at.date())

    def _warn_if_out_of_date(self) -> None:
        """Only a warning: a renewal or the clock can put it right while we run."""
        now, begins_at = datetime.now(UTC), self._leaf.not_valid_before_utc
        faults = {
            f"expired on {self.expires_at:%Y-%m-%d %H:%M} UTC": now > self.expires_at,
            f"is not valid before {begins_at:%Y-%m-%d %H:%M} UTC": now < begins_at,
        }
        for fault in self._once.news_in(filter(faults.get, faults)):
            log.warning("the certificate in %s %s, so the autoscaler cannot call us", self._chain_path, fault)

    def _read(self) -> _Pair:
        try:
            return _Pair(self._key_path.read_bytes(), self._chain_path.read_bytes())
        except OSError as error:
            raise InputError(f"cannot read {error.filename}: {error.strerror}") from None

    def _check(self, pair: _Pair) -> x509.Certificate:
        """Returns the leaf."""
        try:
            leaf = x509.load_pem_x509_certificates(pair.chain)[0]
            public_key = leaf.public_key()
        except (ValueError, UnsupportedAlgorithm, x509.InvalidVersion):
            raise InputError(f"{self._chain_path} holds no whole certificate in PEM") from None
        if pair.chain.count(b"-----BEGIN") != pair.chain.count(b"-----END") or pair.chain.count(b"-----") % 4:
            raise InputError(f"{self._chain_path} is cut off in the middle of a certificate")
        try:
            key = load_pem_private_key(pair.key, password=None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            raise InputError(f"{self._key_path} holds no whole, unencrypted private key in PEM") from None
        if key.public_key() != public_key:
            raise InputError(
                f"the key in {self._key_path} does not belong to the certificate in {self._chain_path}"
            )
        if not _can_shake_hands(leaf):
            raise InputError(
                f"gRPC cannot use the kind of key in {self._key_path}. Use RSA, or ECDSA with P-256 or P-384."
            )
        return leaf


def _can_shake_hands(leaf: x509.Certificate) -> bool:
    """gRPC loads an Ed25519 or P-521 key without complaint, and then fails every handshake."""
    key = leaf.public_key()
    if isinstance(key, ec.EllipticCurvePublicKey):
        return key.curve.name in _CURVES
    is_pss = leaf.public_key_algorithm_oid == x509.PublicKeyAlgorithmOID.RSASSA_PSS
    return isinstance(key, rsa.RSAPublicKey) and not is_pss
