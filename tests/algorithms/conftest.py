"""Each distinct kernel takes a compiler run, so tests of what the host decides use `cpu`."""

from contextlib import contextmanager

import pytest


@pytest.fixture
def all_compiled(monkeypatch):
    """A block in which these functions of a module are called, with every loop compiled."""

    def explained(function, reports):
        def call(*arguments):
            reports.append(str(function.explain(*arguments)))
            return function(*arguments)

        return call

    @contextmanager
    def block(module, *names):
        reports = {name: [] for name in names}
        for name in names:
            monkeypatch.setattr(module, name, explained(getattr(module, name), reports[name]))
        yield
        for name, texts in reports.items():
            assert texts, f"{name} was not called"
            for text in texts:
                assert text.splitlines()[0].endswith(": compiled"), text
                assert "Python" not in text, text

    return block
