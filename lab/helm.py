"""Run Helm, and find the chart."""

import subprocess
from pathlib import Path

from lab import programs

ROOT = Path(__file__).parent.parent
DEPLOY = ROOT / "deploy"
CHART = DEPLOY / "chart"


class HelmError(Exception):
    pass


def helm(*arguments: str | Path, values: str = "") -> str:
    """Run helm and return what it printed. `values` is what `--values=-` reads."""
    done = subprocess.run(
        [programs.find("helm"), *arguments], input=values, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise HelmError(done.stderr.strip() or done.stdout)
    return done.stdout
