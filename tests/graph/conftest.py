"""Each distinct kernel takes a compiler run, so tests of what the host decides use `cpu`."""

import pytest


@pytest.fixture
def quick(cuda, monkeypatch):
    """For one more type of a routine, which compiles far sooner for CUDA than for the CPU."""
    monkeypatch.setenv("GBLAS_DEVICE", cuda)
