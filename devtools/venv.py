"""Create and fill the project's virtual environment, also where Debian's Python comes without pip."""

import importlib.util
import os
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

from lab import apt


def create(folder: Path) -> None:
    has_pip = importlib.util.find_spec("ensurepip") is not None
    venv.create(folder, with_pip=has_pip, symlinks=True)
    if has_pip:
        return
    with tempfile.TemporaryDirectory() as scratch:
        apt.unpack(["python3-pip-whl"], apt.distribution()[1], Path(scratch))
        wheel = next(Path(scratch).rglob("pip-*.whl"))
        subprocess.run(
            [folder / "bin/python", "-m", "pip", "install", "--quiet", "--no-index", "--ignore-installed", wheel],
            env={**os.environ, "PYTHONPATH": str(wheel)},
            check=True,
        )


def install(folder: Path, extra: str) -> int:
    """Shows one line, and pip's output only if it fails."""
    began, line, live = time.monotonic(), f"Installing Python packages into {folder}", sys.stdout.isatty()
    print(line, end="", flush=True)
    if not (folder / "bin/pip").exists():
        create(folder)
    log = folder / "install.log"
    # Python compiles what is imported anyway, which is a small part of these packages.
    options = ["--no-compile", "--no-input", "--constraint", "constraints.txt", "--editable", f".[{extra}]"]
    with (
        log.open("w") as output,
        subprocess.Popen([folder / "bin/pip", "install", *options], stdout=output, stderr=output) as pip,
    ):
        while live and pip.poll() is None:
            print(f"\r{line}: {time.monotonic() - began:.0f}s", end="", flush=True)
            time.sleep(0.5)
    outcome = "failed" if pip.returncode else f"done in {time.monotonic() - began:.0f}s"
    print(f"\r{line}: {outcome}" if live else f": {outcome}", flush=True)
    if pip.returncode:
        print(log.read_text(errors="replace"), end="", file=sys.stderr)
    return pip.returncode


if __name__ == "__main__":
    try:
        sys.exit(install(Path(sys.argv[1]), sys.argv[2]))
    except apt.FetchError as error:
        sys.exit(f"\nThis Python has no pip, and it could not be fetched: {error}")
