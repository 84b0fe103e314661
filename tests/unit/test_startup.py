import os
import ssl

import pytest

from kube_vitals import startup
from lab.pki import Authority


@pytest.mark.parametrize("given", [False, True])
def test_the_systems_roots_are_hidden_only_during_the_imports(monkeypatch, tmp_path, given):
    roots = tmp_path / "roots.pem"
    roots.write_bytes(Authority().pem)
    monkeypatch.setattr(startup.gc, "set_threshold", lambda _: None)
    monkeypatch.setenv("SSL_CERT_FILE", str(roots))
    if not given:
        monkeypatch.delenv("SSL_CERT_FILE")
    with startup.lean_imports():
        assert ssl.create_default_context().get_ca_certs() == []
    assert os.environ.get("SSL_CERT_FILE") == (str(roots) if given else None)
