"""Allocations fail in turn. All of them do where GBLAS_TEST_EXAMPLES is large enough."""

import numpy as np
import pytest
from hypothesis import settings

from tests.algorithms.test_apsp import prefer_a_core
from tests.faults.calls import CALLS, Trial
from tests.faults.rationing import rationing

NONE = -1


@pytest.mark.parametrize("name", CALLS)
def test_a_failed_allocation_loses_nothing(device, monkeypatch, name):
    prefer_a_core(monkeypatch)
    trial, memory = Trial(name), rationing(device)

    def attempt(request):
        operands = trial.used.fresh()
        try:
            with memory.refusing(request):
                result = trial.call(operands)
        except MemoryError:
            assert operands.contents() == trial.before, f"changed before request {request}"
            result = trial.call(operands)
        trial.check(result, operands)

    attempt(NONE)
    requests, live = memory.requests, memory.live
    count = min(requests, settings().max_examples // 8)
    for request in np.random.default_rng(0).choice(requests, count, replace=False).tolist():
        attempt(request)
        assert memory.live <= live, f"request {request} leaks"
