from collections import Counter
from contextlib import ExitStack

import pytest

from kube_vitals.kube.tasks import Tasks
from kube_vitals.settings import AuditSettings
from kube_vitals.subjects.audit.watch import receiving
from lab import background
from tests.subjects.audit.audited_lab import audited_lab
from tests.subjects.audit.stream import Stream


@pytest.fixture
def stream():
    return Stream()


@pytest.fixture
def start_inputs(stream):
    """Runs the real inputs on the lab's event loop, feeding `stream.audit`, until the test ends."""
    stream.clock.elapsed = 600

    def start(**settings):
        inputs = receiving(AuditSettings(**settings), stream.audit, Tasks(Counter()))
        background.run(inputs.__aenter__())
        stack.callback(lambda: background.run(inputs.__aexit__(None, None, None)))

    with ExitStack() as stack:
        yield start


@pytest.fixture(scope="module")
def lab():
    with audited_lab() as started:
        yield started
