"""A root and a leaf on disk, named as in a Kubernetes TLS Secret."""

from datetime import datetime
from pathlib import Path

import trustme


class Certs:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.authority = trustme.CA()
        self.ca = folder / "ca.crt"
        self.cert = folder / "tls.crt"
        self.key = folder / "tls.key"
        self.authority.cert_pem.write_to_path(self.ca)
        self.issue()

    def issue(self, *names: str, not_after: datetime | None = None) -> trustme.LeafCert:
        """Replaces the leaf with a new one under the same root."""
        leaf = self.authority.issue_cert(*(names or ("localhost", "127.0.0.1")), not_after=not_after)
        leaf.private_key_pem.write_to_path(self.key)
        leaf.cert_chain_pems[0].write_to_path(self.cert)
        return leaf
