"""Finding, merging and reading kubeconfigs. Nothing here dials."""

import json
import os
import subprocess
import sys

import pytest
import yaml
from yarl import URL

from kube_vitals.kube.credentials import routes, search
from kube_vitals.kube.credentials.access import Credentials
from kube_vitals.model.errors import UsageError
from lab import programs
from lab.pki import Authority
from tests.kube.kubeconfigs import authorization, document, encoded, id_token, load, write

SECRET = "s3cr3t-t0ken"
CA = Authority()
PAIR = CA.issue("alice")
ORDINARY = document({"certificate-authority-data": encoded(CA.pem)}, {"token": SECRET})
YAML = yaml.safe_dump(ORDINARY)


def at_port(port, name="lab"):
    return document({"server": f"https://127.0.0.1:{port}"}, {"token": f"token-{port}"}, name)


def refusal(run, loading):
    with pytest.raises(UsageError) as caught:
        run(loading)
    message = str(caught.value)
    assert "\n" not in message
    assert SECRET not in message
    return message


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(YAML.replace("\n", "\r\n").encode("utf-8-sig"), id="notepad"),
        pytest.param(YAML.replace("\n", "\r\n").encode("utf-16"), id="powershell"),
        pytest.param(json.dumps(ORDINARY, indent="\t").encode("utf-8-sig"), id="json with tabs and a bom"),
        pytest.param(f"---\n# caf\xe9\n{YAML}preferences:\nextensions: null\n---\n".encode("latin-1"), id="edited"),
        pytest.param(YAML.replace(SECRET, f"|\n      {SECRET}").encode(), id="token as a block"),
    ],
)
def test_a_kubeconfig_works_as_people_save_it(run, tmp_path, content):
    (tmp_path / "config").write_bytes(content)
    access = run(run(Credentials.load(str(tmp_path / "config"), None)).access())
    assert access.headers == {"Authorization": f"Bearer {SECRET}"}
    assert len(access.ssl.get_ca_certs()) == 1
    assert SECRET not in repr(access)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "defines no context"),
        (SECRET, "expected a YAML or JSON mapping"),
        (YAML.replace(SECRET, f'"{SECRET}'), "not valid YAML or JSON at line"),
        (YAML.replace("    token", "\ttoken"), "no tab"),
        (YAML.replace("kind: ", "kind:\u00a0"), "no-break spaces"),
        (YAML + YAML, "'apiVersion' is given twice"),
        (f"{YAML}---\n{YAML}", "several YAML documents"),
        (YAML.replace("kind: Config", "kind: Secret"), "kind is 'Secret'"),
        (YAML.replace("current-context: lab", ""), "pass --context with one of 'lab'"),
        (YAML.replace("current-context: lab", "current-context: prod"), "no context 'prod', only 'lab'"),
        (YAML.replace("user: lab", "user: bob"), "no user 'bob'"),
        (YAML.replace(SECRET, f"[{SECRET}]"), "users[0].user.token"),
        (json.dumps({**ORDINARY, "users": ORDINARY["users"] * 2}), "user 'lab' twice"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_malformed_kubeconfig_is_named_with_its_fault(run, tmp_path, content, cause):
    (tmp_path / "config").write_text(content)
    message = refusal(run, Credentials.load(str(tmp_path / "config"), None))
    assert cause in message
    assert str(tmp_path / "config") in message


@pytest.mark.parametrize(
    ("cluster", "user", "cause"),
    [
        ({"server": ""}, {}, "has no server"),
        ({"server": "https://127.0.0.1:port"}, {}, "the server is not an http"),
        ({"server": f"https://me:{SECRET}@127.0.0.1:1"}, {}, "no user, password"),
        ({"proxy-url": f"socks5://me:{SECRET}@127.0.0.1:1"}, {}, "SOCKS"),
        ({"certificate-authority-data": "DATA+OMITTED"}, {}, "needs --raw"),
        ({"certificate-authority-data": encoded(b"hello")}, {}, "no PEM certificate"),
        ({"certificate-authority": "gone.crt"}, {}, "gone.crt: No such file"),
        ({"certificate-authority-data": encoded(CA.pem), "insecure-skip-tls-verify": True}, {}, "contradict"),
        ({}, {"client-certificate-data": encoded(PAIR.certificate)}, "must be given together"),
        (
            {},
            {"client-certificate-data": encoded(PAIR.certificate), "client-key-data": encoded(CA.issue("bob").key)},
            "does not belong to the certificate",
        ),
        ({}, {"tokenFile": "gone"}, "cannot read the token file"),
        ({}, {"token": f"{SECRET}\nmore"}, "line break"),
        ({}, {"token": "REDACTED"}, "needs --raw"),
        ({}, {"auth-provider": {"name": "azure"}}, "exec plugin"),
    ],
)
def test_a_context_that_cannot_work_is_refused_at_start(run, tmp_path, cluster, user, cause):
    assert cause in refusal(run, load(tmp_path, cluster, user))


def test_search_order(run, tmp_path, monkeypatch, empty_home):
    def found(flag=None, context=None):
        return run(Credentials.load(flag, context)).server

    write(empty_home / ".kube/config", at_port(1))
    assert found() == "https://127.0.0.1:1"

    search.SERVICE_ACCOUNT.mkdir()
    (search.SERVICE_ACCOUNT / "token").write_text(SECRET)
    (search.SERVICE_ACCOUNT / "ca.crt").write_bytes(CA.pem)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "::1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "2")
    assert found() == "https://[::1]:2"
    assert found(context="lab") == "https://127.0.0.1:1"

    monkeypatch.setenv("KUBECONFIG", str(write(tmp_path / "variable", at_port(3))))
    assert found() == "https://127.0.0.1:3"

    write(empty_home / "flag", at_port(4))
    assert found("~/flag") == "https://127.0.0.1:4"


def test_missing_files_never_lead_to_another_cluster(run, tmp_path, monkeypatch, empty_home):
    assert "no kubeconfig" in refusal(run, Credentials.load(None, None))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    assert "automountServiceAccountToken" in refusal(run, Credentials.load(None, None))

    write(empty_home / ".kube/config", at_port(1))
    assert "No such file" in refusal(run, Credentials.load(str(tmp_path / "typo"), None))
    assert "Is a directory" in refusal(run, Credentials.load(str(tmp_path), None))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "typo"))
    assert "no file named in KUBECONFIG exists" in refusal(run, Credentials.load(None, None))


@pytest.mark.parametrize("context", [None, "second"])
def test_several_files_merge_as_kubectl_merges_them(run, tmp_path, monkeypatch, context):
    (tmp_path / "empty").touch()
    files = [
        tmp_path / "missing",
        tmp_path / "empty",
        write(tmp_path / "a", {**at_port(1, "first"), "users": None}),
        write(tmp_path / "b", at_port(2, "second")),
        write(tmp_path / "c", at_port(3, "first")),
    ]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, files)) + os.pathsep)
    view = [programs.find("kubectl"), "config", "view", "--minify", "--raw", "-o=json", f"--context={context or ''}"]
    expected = json.loads(subprocess.check_output(view))

    credentials = run(Credentials.load(None, context))

    assert credentials.server == expected["clusters"][0]["cluster"]["server"]
    assert run(authorization(credentials)) == f"Bearer {expected['users'][0]['user']['token']}"


def test_relative_paths_start_at_the_file_that_names_them(run, tmp_path, monkeypatch):
    whole = document({"certificate-authority": "../pki/ca.crt"}, {"tokenFile": "token"})
    write(tmp_path / "clusters/config", {**whole, "users": []})
    write(tmp_path / "my users/config", {"users": whole["users"]})
    (tmp_path / "my users/token").write_bytes(f"{SECRET}\r\n".encode("utf-8-sig"))
    (tmp_path / "pki").mkdir()
    (tmp_path / "pki/ca.crt").write_bytes("\ufeff# Zürich\r\n".encode() + CA.pem.replace(b"\n", b"\r\n"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBECONFIG", f"clusters/config{os.pathsep}my users/config")

    access = run(run(Credentials.load(None, None)).access())

    assert access.headers["Authorization"] == f"Bearer {SECRET}"
    assert len(access.ssl.get_ca_certs()) == 1


def test_a_kubeconfig_may_be_a_pipe(run):
    """As with --kubeconfig <(fetch-it), which keeps it off the disk."""
    reading, writing = os.pipe()
    with os.fdopen(writing, "w") as pipe:
        pipe.write(YAML)
    with os.fdopen(reading):
        assert run(authorization(run(Credentials.load(f"/dev/fd/{reading}", None)))) == f"Bearer {SECRET}"


def test_no_secret_goes_to_a_plain_http_server(run, tmp_path):
    assert run(authorization(run(load(tmp_path, {"server": "http://127.0.0.1:1"}, {"token": SECRET})))) is None


def test_username_and_password(run, tmp_path):
    credentials = run(load(tmp_path, {"server": "127.0.0.1:1"}, {"username": "me", "password": "pw"}))
    assert credentials.server == "https://127.0.0.1:1"
    assert run(authorization(credentials)) == f"Basic {encoded(b'me:pw')}"


@pytest.mark.parametrize(
    ("server", "no_proxy", "direct"),
    [
        ("https://api.example.com", "", False),
        ("https://api.example.com", "*", True),
        ("https://api.example.com", "other, Example.COM", True),
        ("https://api.example.com", "*.example.com", True),
        ("https://example.com", ".example.com", False),
        ("https://badexample.com", "example.com", False),
        ("https://api.example.com", "example.com:443", True),
        ("https://api.example.com:6443", "example.com:443", False),
        ("https://192.0.2.1", "192.0.2.0/24", True),
        ("https://192.0.2.1", "198.51.100.0/24,2.1", False),
        ("https://[2001:db8::1]", "2001:db8::/32", True),
        ("https://[2001:db8::1]:6443", "[2001:db8::1]:6443", True),
        ("https://127.0.0.1:6443", "", True),
        ("https://localhost:6443", "", True),
    ],
)
def test_no_proxy(monkeypatch, server, no_proxy, direct):
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:3128")
    monkeypatch.delenv("NO_PROXY", raising=False)
    monkeypatch.setenv("no_proxy", no_proxy)
    assert routes.proxy_for(URL(server), None) == (None if direct else URL("http://127.0.0.1:3128"))


@pytest.mark.parametrize(
    "user",
    [
        {"token": SECRET},
        {"tokenFile": "token"},
        {"username": "me", "password": "pw"},
        {"client-certificate-data": encoded(PAIR.certificate), "client-key-data": encoded(PAIR.key)},
        {"auth-provider": {"name": "oidc", "config": {"id-token": id_token(3600)}}},
    ],
    ids=lambda user: next(iter(user)),
)
def test_credentials_that_are_written_down_need_no_other_process_and_no_kubernetes_package(tmp_path, user):
    (tmp_path / "token").write_text(SECRET)
    path = write(tmp_path / "config", document(user=user))
    script = f"""
import asyncio, sys
from kube_vitals.kube.credentials.access import Credentials
sys.addaudithook(lambda event, _: event == "subprocess.Popen" and print("started a process"))
asyncio.run(asyncio.run(Credentials.load({str(path)!r}, None)).access())
print("kubernetes" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b"False\n"
