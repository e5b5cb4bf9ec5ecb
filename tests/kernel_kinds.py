"""A plugin, so that tests/native runs with --noconftest in a prediction-only install."""

import pytest

from mek import native


@pytest.fixture(params=native.KINDS)
def each_kind_of_kernels(request, monkeypatch):
    """Runs a test with each kind of kernels. It bears on what is loaded from then on."""
    monkeypatch.setenv("MEK_KERNELS", request.param)
    if native.kind() != request.param:
        pytest.skip(f"needs a C compiler at install, and a processor with {request.param}")
