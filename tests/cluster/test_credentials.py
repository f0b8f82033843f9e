"""Kubeconfigs and certificates as real clusters have them."""

import base64
import sys
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.cluster.installation import GROUPS, is_event
from tests.cluster.logins import with_exec_plugin
from tests.support.certs import Certs
from tests.support.proxy import Refuse
from tests.support.waiting import wait_until

# The real command, with the TLS defaults of Python 3.13 on any version.
STRICT_COMMAND = """
import ssl
from expander.cli import main
create = ssl.create_default_context
def create_strict(*args, **options):
    context = create(*args, **options)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    return context
ssl.create_default_context = create_strict
main()
"""


def inline(content):
    return base64.b64encode(content).decode()


def set_cluster(installation, **fields):
    config = yaml.safe_load(installation.kubeconfig.read_text())
    entry = config["clusters"][0]
    entry["cluster"] = {"server": entry["cluster"]["server"], **fields}
    installation.kubeconfig.write_text(yaml.safe_dump(config))


def test_a_client_certificate_held_inline_as_kubeadm_and_kind_write_it(installation, cluster):
    user = f"system:serviceaccount:{installation.namespace}:{installation.service_account}"
    leaf = cluster.certs.authority.issue_cert("client.example", common_name=user)
    credentials = {
        "client-certificate-data": inline(leaf.cert_chain_pems[0].bytes()),
        "client-key-data": inline(leaf.private_key_pem.bytes()),
    }
    installation.kubeconfig = cluster.write_kubeconfig(credentials, installation.namespace)
    set_cluster(installation, **{"certificate-authority-data": inline(cluster.certs.ca.read_bytes())})

    installation.wait_until_watched_by(installation.serve())


def test_an_old_cluster_whose_certificates_have_no_key_identifiers(installation, proxy, tmp_path):
    root_key, key, now = (
        ec.generate_private_key(ec.SECP256R1()),
        ec.generate_private_key(ec.SECP256R1()),
        datetime.now(UTC),
    )

    def issue(name, owner, extension):
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={each}") for each in ("kubernetes", name))
        day = timedelta(days=1)
        builder = x509.CertificateBuilder(issuer, subject, owner.public_key(), 1, now - day, now + day)
        signed = builder.add_extension(extension, critical=True).sign(root_key, hashes.SHA256())
        return signed.public_bytes(serialization.Encoding.PEM)

    root = issue("kubernetes", root_key, x509.BasicConstraints(ca=True, path_length=None))
    leaf = issue("apiserver", key, x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]))
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (tmp_path / "pair.pem").write_bytes(leaf + private)
    proxy.tls.load_cert_chain(tmp_path / "pair.pem")
    set_cluster(installation, **{"certificate-authority-data": inline(root)})

    installation.wait_until_watched_by(installation.serve(command=[sys.executable, "-c", STRICT_COMMAND]))


def test_tls_server_name(installation, proxy, tmp_path):
    other = Certs(tmp_path / "other")
    other.issue("kubernetes.example")
    proxy.tls.load_cert_chain(other.cert, other.key)
    set_cluster(
        installation, **{"certificate-authority": str(other.ca), "tls-server-name": "kubernetes.example"}
    )

    installation.wait_until_watched_by(installation.serve())


@pytest.mark.parametrize("wrong", ["root", "name"])
def test_no_request_goes_to_a_server_with_the_wrong_certificate(installation, proxy, tmp_path, wrong):
    other = Certs(tmp_path / "other")
    if wrong == "name":
        other.issue("kubernetes.example")
        set_cluster(installation, **{"certificate-authority": str(other.ca)})
    proxy.tls.load_cert_chain(other.cert, other.key)
    server = installation.serve(wait=False)

    wait_until(lambda: server.log().count("CERTIFICATE_VERIFY_FAILED") >= 2, "the read and the watch to fail")
    assert proxy.exchanges == []
    assert server.probe("/readyz") == 503


def test_the_clusters_root_is_rotated(installation, cluster, proxy, tmp_path):
    root = tmp_path / "root.crt"
    root.write_bytes(cluster.certs.ca.read_bytes())
    set_cluster(installation, **{"certificate-authority": str(root)})
    server = installation.serve_and_watch()

    rotated = Certs(tmp_path / "rotated")
    root.write_bytes(rotated.ca.read_bytes())
    proxy.tls.load_cert_chain(rotated.cert, rotated.key)
    proxy.drop_connections()
    installation.wait_until_watched_by(server)


def test_forbidden_events_do_not_run_the_exec_plugin_again(installation, proxy, serve, tmp_path):
    installation.write(priorities="10: [spot]\n")
    proxy.inject(Refuse(403), when=is_event)
    server = serve(**with_exec_plugin(installation, tmp_path, installation.token()))
    wait_until(installation.open_watches, "the watch to open")
    runs = (tmp_path / "runs").read_text()

    server.best_options(GROUPS)
    wait_until(lambda: server.metric("events_dropped_total"), "a dropped event")
    assert (tmp_path / "runs").read_text() == runs


def test_an_exec_plugin_that_fails_at_first(installation, proxy, serve, tmp_path):
    token = installation.token()
    options = with_exec_plugin(installation, tmp_path, token)
    (tmp_path / "token").unlink()
    server = serve(wait=False, **options)
    wait_until(lambda: len(proxy.seen(lambda exchange: exchange.status == 403)) >= 3, "anonymous requests")

    with_exec_plugin(installation, tmp_path, token)
    server.wait_ready()
    installation.wait_until_watched_by(server)


def test_the_watch_runs_under_a_user_without_a_name(installation, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import os\nos.getuid = lambda: 2**31 - 7")
    nameless = {"PYTHONPATH": tmp_path, **dict.fromkeys(("USER", "LOGNAME", "LNAME", "USERNAME"), "")}

    installation.wait_until_watched_by(installation.serve(env=nameless))
