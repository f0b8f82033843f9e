"""Whether the autoscaler's root vouches for our certificate, by the rules of Go's TLS client."""

import ipaddress
from collections.abc import Iterator
from datetime import datetime
from typing import TypeVar

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.x509.oid import ExtendedKeyUsageOID

from expander.core.doctor.facts import Facts, File
from expander.core.doctor.findings import Finding, error, ok, warning
from expander.core.doctor.unknown import Unknown, known
from expander.core.doctor.wiring import dialled, is_address

E = TypeVar("E", bound=x509.ExtensionType)

_MOUNT_OUR_ROOT = "Mount ca.crt of our TLS Secret in the autoscaler, name that file in --grpc-expander-cert, and restart it."
_RENEW = "Renew it. A new root also needs a restart of the autoscaler."


def trusted(facts: Facts) -> Iterator[Finding]:
    root, host = known(facts.root), dialled(known(facts.autoscaler))[0]
    if root is None:
        yield error(
            "--grpc-expander-cert is not set, and with grpc the autoscaler needs it.", _MOUNT_OUR_ROOT
        )
        return
    if not (roots := _certificates(root)):
        yield error(f"The autoscaler has no root: {_why_empty(root)}.", _MOUNT_OUR_ROOT)
        return
    served = known(facts.chain)
    if served is None or not (chain := _certificates(served)):
        why = _why_empty(served) if served else "--tls-cert is not set"
        yield error(
            f"We have no certificate: {why}.",
            "See tls in our chart's values, and cert-manager if you use it.",
        )
        return

    problems = list(_problems(root, roots, served, chain, host, facts.now))
    yield from problems or [ok(f"The autoscaler's root, {root.origin}, signs our certificate for {host}.")]
    if served.warning:
        yield warning(
            "Our chart was rendered without a cluster, as Argo CD does, so each render makes a new root.",
            "Set tls.certManager.enabled or tls.existingSecret in our chart, and restart the autoscaler.",
        )


def _problems(
    root: File,
    roots: list[x509.Certificate],
    served: File,
    chain: list[x509.Certificate],
    host: str,
    now: float,
) -> Iterator[Finding]:
    leaf, *intermediates = chain
    paths = list(_paths(leaf, intermediates, roots))
    if not paths:
        yield error(f"The autoscaler's root, {root.origin}, does not sign {served.origin}.", _MOUNT_OUR_ROOT)
    for each in min(([c for c in path if not _is_current(c, now)] for path in paths or [[leaf]]), key=len):
        yield error(
            f"{'Our certificate' if each is leaf else f'The issuer {each.subject.rfc4514_string()}'} is valid only"
            f" from {each.not_valid_before_utc:%Y-%m-%d %H:%M} to {each.not_valid_after_utc:%Y-%m-%d %H:%M} UTC.",
            _RENEW,
        )
    names = _names(leaf)
    if host and not any(_covers(name, host) for name in names):
        yield error(
            f"Our certificate is not for {host}, but for {', '.join(names) or 'no alternative name'}.",
            f"If the URL is right, add {host} to tls.extraNames in our chart, or to your own certificate.",
        )
    for_servers = {ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.ANY_EXTENDED_KEY_USAGE}
    if any(for_servers.isdisjoint(usages) for usages in _extensions(leaf, x509.ExtendedKeyUsage)):
        yield error("Our certificate is not one for servers.", "Issue it with the usage server auth.")


def read_since_it_changed(facts: Facts) -> Iterator[Finding]:
    root = known(facts.root)
    if root is None or not (roots := _certificates(root)):
        raise Unknown("The autoscaler has no root.", "Mend the certificate first.")
    autoscaler = known(facts.autoscaler)
    starts = [
        datetime.fromisoformat(container["state"]["running"]["startedAt"]).timestamp()
        for pod in known(facts.autoscaler_pods)
        for container in pod["status"].get("containerStatuses", ())
        if container["name"] == autoscaler.container["name"] and "running" in container.get("state", {})
    ]
    if not starts:
        raise Unknown("No pod of the autoscaler is running.", "See why, or wait for its rollout.")
    if min(starts) < min(each.not_valid_before_utc.timestamp() for each in roots):
        yield warning(
            "The autoscaler started before its root was made. It reads that file once, so it has an older one.",
            f"Run: kubectl --namespace {autoscaler.namespace} rollout restart deployment {autoscaler.name}",
        )
    else:
        yield ok("The autoscaler has started since its root was made.")


def _certificates(file: File) -> list[x509.Certificate]:
    try:
        certificates = x509.load_pem_x509_certificates(file.content or b"")
        for each in certificates:
            _ = each.extensions, each.subject, each.issuer  # these are parsed at first use
    except (ValueError, x509.InvalidVersion, x509.DuplicateExtension, x509.UnsupportedGeneralNameType):
        return []
    return certificates


def _why_empty(file: File) -> str:
    if file.origin is None:
        return f"no volume provides {file.path}"
    return f"there is no {file.origin}" if file.content is None else f"{file.origin} is no certificate in PEM"


def _paths(
    certificate: x509.Certificate, intermediates: list[x509.Certificate], roots: list[x509.Certificate]
) -> Iterator[list[x509.Certificate]]:
    if certificate in roots:
        yield [certificate]
    yield from ([certificate, root] for root in roots if _signs(root, certificate))
    for issuer in intermediates:
        if _signs(issuer, certificate):
            for path in _paths(issuer, [each for each in intermediates if each != issuer], roots):
                yield [certificate, *path]


def _signs(issuer: x509.Certificate, certificate: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(issuer)
    except (ValueError, TypeError, InvalidSignature, UnsupportedAlgorithm):
        return False
    return issuer.version == x509.Version.v1 or any(e.ca for e in _extensions(issuer, x509.BasicConstraints))


def _is_current(certificate: x509.Certificate, now: float) -> bool:
    return certificate.not_valid_before_utc.timestamp() <= now <= certificate.not_valid_after_utc.timestamp()


def _extensions(certificate: x509.Certificate, kind: type[E]) -> list[E]:
    return [each.value for each in certificate.extensions if isinstance(each.value, kind)]


def _names(leaf: x509.Certificate) -> list[str]:
    """Go ignores the common name."""
    return [
        str(name.value)
        for names in _extensions(leaf, x509.SubjectAlternativeName)
        for name in names
        if isinstance(name, x509.IPAddress) or (isinstance(name, x509.DNSName) and not is_address(name.value))
    ]


def _covers(name: str, host: str) -> bool:
    if is_address(host):
        return name == str(ipaddress.ip_address(host))
    return name.lower() in (host, f"*.{host.partition('.')[2]}")
