"""Where the API server is, and how to prove who we are.

Only an exec plugin, or the renewal of an OIDC token, starts another process.
"""

from kube_vitals.kube.credentials.access import Access, Credentials
from kube_vitals.kube.credentials.profile import CredentialsError

__all__ = ["Access", "Credentials", "CredentialsError"]
