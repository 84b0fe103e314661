"""Where the API server is, and how to prove who we are.

Only an exec plugin, or the renewal of an OIDC token, starts another process.
"""
