"""Every call on a stream whose kernels start late, so that work on any other overtakes them."""

import pytest

from gblas.backends.devices import backend_for
from tests.algorithms.test_apsp import prefer_a_core
from tests.faults.calls import CALLS, Trial

pytestmark = pytest.mark.gpu

DELAY = """extern "C" __global__ void delay() {
  for (const long long start = clock64(); clock64() - start < 500000;) {}
}"""


@pytest.mark.parametrize("name", CALLS)
def test_work_keeps_its_order_on_the_callers_stream(cuda, monkeypatch, name):
    prefer_a_core(monkeypatch)
    trial, gpu = Trial(name), backend_for(cuda).gpu
    delay, launch = gpu.xp.RawKernel(DELAY, "delay"), gpu.launch

    def late(*arguments, **options):
        delay((1,), (1,), ())
        launch(*arguments, **options)

    monkeypatch.setattr(gpu, "launch", late)
    with gpu.xp.cuda.Stream(non_blocking=True):
        operands = trial.used.fresh()
        trial.check(trial.call(operands), operands)
