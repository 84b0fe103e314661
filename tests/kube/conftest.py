import pytest


@pytest.fixture(autouse=True)
def away_from_home(empty_home):
    """These tests look for a kubeconfig."""
