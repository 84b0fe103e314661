"""Renews an OIDC token in a process of its own, which keeps the `kubernetes` package's 19 MiB out of the exporter.

It reads the provider's settings as JSON, and prints them as renewed, with what to blame if they were not.
"""

import json
import signal
import ssl
import sys

import certifi
import urllib3.util.ssl_
from kubernetes.client import Configuration
from kubernetes.config.kube_config import KubeConfigLoader

# The exporter kills it long before this, unless the exporter was itself killed.
_LONGEST_LIFE = 120


def main() -> None:
    signal.alarm(_LONGEST_LIFE)
    # Given no CA, the package would not verify the provider at all.
    authorities = ssl.get_default_verify_paths().cafile or certifi.where()
    settings = {"client-secret": "", "idp-certificate-authority": authorities, **json.load(sys.stdin)}
    # From Python 3.13, urllib3 refuses certificates that lack optional extensions. kubectl accepts them.
    vars(urllib3.util.ssl_)["VERIFY_X509_STRICT"] = 0
    kubeconfig = {
        "clusters": [{"name": "chosen", "cluster": {"server": ""}}],
        "users": [{"name": "chosen", "user": {"auth-provider": {"name": "oidc", "config": settings}}}],
        "contexts": [{"name": "chosen", "context": {"cluster": "chosen", "user": "chosen"}}],
    }
    try:
        # The loader writes the new tokens into `settings`.
        KubeConfigLoader(kubeconfig, active_context="chosen").load_and_set(Configuration())
        cause = "it refused"
    except Exception as error:
        cause = type(error).__name__  # the text may quote the provider's answer
    json.dump([settings, cause], sys.stdout)


if __name__ == "__main__":
    main()
