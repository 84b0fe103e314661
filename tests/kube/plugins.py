"""An exec plugin whose behaviour a test can change while it is in use."""

import json
import time

from lab.manifests import timestamp

API_VERSION = "client.authentication.k8s.io/v1"


class Plugin:
    def __init__(self, folder):
        self.path = folder / "plugin"
        self._script = folder / "plugin.script"
        self._runs = folder / "plugin.runs"
        self._runs.touch()
        self.path.write_text(f'#!/bin/sh\necho >> "{self._runs}"\n. "{self._script}"\n')
        self.path.chmod(0o755)

    @property
    def runs(self):
        return len(self._runs.read_text())

    def user(self, **settings):
        return {"exec": {"apiVersion": API_VERSION, "command": "./plugin", "interactiveMode": "Never", **settings}}

    def does(self, script):
        draft = self._script.with_suffix(".draft")
        draft.write_text(script)
        draft.replace(self._script)

    def gives(self, lifetime=None, first="", **status):
        if lifetime is not None:
            status["expirationTimestamp"] = timestamp(time.time() + lifetime)
        answer = json.dumps({"apiVersion": API_VERSION, "kind": "ExecCredential", "status": status})
        self.does(f"{first}\ncat <<END\n{answer}\nEND\n")
