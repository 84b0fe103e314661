"""Run a program that issues credentials, and never leave it behind."""

import asyncio
import os
import signal
import termios
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from subprocess import DEVNULL, PIPE

_MAX_OUTPUT_BYTES = 2**20


def has_terminal() -> bool:
    return os.isatty(0) or os.isatty(2)


class Child(asyncio.SubprocessProtocol):
    """One run. Its output can be read while it still runs."""

    def __init__(self) -> None:
        self.stdout, self.stderr = bytearray(), bytearray()
        self._exited, self._finished = asyncio.Event(), asyncio.Event()

    async def run(
        self,
        command: Sequence[str],
        env: Mapping[str, str] | None = None,
        *,
        stdin: bytes | int = DEVNULL,
        on_terminal: bool = False,
    ) -> int | None:
        """Its exit status. If cancelled, it is killed; off the terminal, so is all that it started."""
        with ExitStack() as cleanup:
            if stdin == 0:  # a password prompt that is cut short would leave echo off
                cleanup.callback(termios.tcsetattr, 0, termios.TCSANOW, termios.tcgetattr(0))
            transport, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: self,
                *command,
                env=env,
                stdin=PIPE if isinstance(stdin, bytes) else stdin,
                stderr=None if on_terminal and os.isatty(2) else PIPE,
                start_new_session=not on_terminal,  # only our own process group may read the terminal
            )
            try:
                if isinstance(stdin, bytes) and isinstance(
                    pipe := transport.get_pipe_transport(0), asyncio.WriteTransport
                ):
                    pipe.write(stdin)
                    pipe.close()
                await self._finished.wait()
            finally:
                if not (on_terminal or self._finished.is_set()):
                    with suppress(ProcessLookupError):
                        os.killpg(transport.get_pid(), signal.SIGKILL)
                transport.close()
                await self._exited.wait()
        return transport.get_returncode()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        output = self.stdout if fd == 1 else self.stderr
        output += data
        del output[:-_MAX_OUTPUT_BYTES]

    def process_exited(self) -> None:
        self._exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._finished.set()
