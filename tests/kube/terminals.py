"""Run a command on a terminal of its own, as a person would."""

import os
import select
import subprocess
import sys
import termios
import time

# Tests that a script runs in the background inherit an ignored SIGINT, which a person's shell does not pass on.
_TAKE_TERMINAL = (
    "import os, signal, sys; signal.signal(signal.SIGINT, signal.SIG_DFL); "
    "os.login_tty(os.dup(0)); os.execv(sys.argv[1], sys.argv[1:])"
)


class Terminal:
    def __init__(self, command):
        self._keyboard, self._device = os.openpty()
        self._process = subprocess.Popen(
            [sys.executable, "-c", _TAKE_TERMINAL, *command], stdin=self._device, env={**os.environ, "TERM": "xterm"}
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._keyboard)
        os.close(self._device)

    @property
    def echoes(self):
        return bool(termios.tcgetattr(self._keyboard)[3] & termios.ECHO)

    def type(self, keys):
        os.write(self._keyboard, keys.encode())

    def read_for(self, seconds):
        ready, _, _ = select.select([self._keyboard], [], [], seconds)
        return os.read(self._keyboard, 65536).decode(errors="replace") if ready else ""

    def read_until(self, expected):
        shown, deadline = "", time.monotonic() + 60
        while expected not in shown:
            assert time.monotonic() < deadline, f"no {expected!r} in {shown!r}"
            shown += self.read_for(1)
        return shown

    def exit_status(self):
        while self._process.poll() is None:
            self.read_for(0.05)
        return self._process.returncode
