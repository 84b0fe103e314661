"""Create the project's virtual environment, also where Debian's Python comes without pip."""

import importlib.util
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from lab import apt


def create(folder: Path) -> None:
    has_pip = importlib.util.find_spec("ensurepip") is not None
    venv.create(folder, with_pip=has_pip, symlinks=True)
    if has_pip:
        return
    print("Fetching pip, which this Python lacks", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        apt.unpack(["python3-pip-whl"], apt.distribution()[1], Path(scratch))
        wheel = next(Path(scratch).rglob("pip-*.whl"))
        subprocess.run(
            [folder / "bin/python", "-m", "pip", "install", "--quiet", "--no-index", "--ignore-installed", wheel],
            env={**os.environ, "PYTHONPATH": str(wheel)},
            check=True,
        )


if __name__ == "__main__":
    create(Path(sys.argv[1]))
