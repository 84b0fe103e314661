"""Write kubeconfigs, and ask the API server who they make us."""

import asyncio
import base64
import json
import re
import time

import aiohttp
import yaml

from kube_vitals.kube.credentials.access import Credentials

# Nothing listens here, and tests that name it never dial.
NOWHERE = "https://127.0.0.1:1"


def encoded(content):
    return base64.b64encode(content).decode()


def id_token(lifetime):
    claims = base64.urlsafe_b64encode(json.dumps({"exp": int(time.time()) + lifetime}).encode()).decode().rstrip("=")
    return f"header.{claims}.signature"


def document(cluster=None, user=None, name="lab"):
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": {"server": NOWHERE, **(cluster or {})}}],
        "users": [{"name": name, "user": user or {}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    }


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump(content))
    return path


def address_of(cluster, **changes):
    return {"server": cluster.url, "certificate-authority-data": encoded(cluster.ca.pem), **changes}


async def load(folder, cluster=None, user=None):
    return await Credentials.load(str(write(folder / "kubeconfig", document(cluster, user))), None)


async def authorization(credentials):
    return (await credentials.access()).headers.get("Authorization")


async def whoami(credentials):
    """The user name that the API server sees, or None on a 401. Read from a refusal, which every version gives."""
    access = await credentials.access()
    route = {"ssl": access.ssl, "proxy": access.proxy, "server_hostname": access.server_hostname}
    async with (
        aiohttp.ClientSession() as session,
        session.get(f"{credentials.server}/api/v1/secrets", headers=access.headers, **route) as response,
    ):
        if response.status == 401:
            credentials.rejected(access)
            return None
        return re.search(r'User "(.*?)" cannot list', (await response.json())["message"])[1]


async def eventually(probe, expected):
    async with asyncio.timeout(60):
        while await probe() != expected:
            await asyncio.sleep(0.05)
