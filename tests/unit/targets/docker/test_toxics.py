import pytest

from simoom.targets.docker.toxics import behaves_as, sends_as
from simoom_faults.machine import LinkFaults


def took(outward, inward):
    return {"outward_seconds": outward, "inward_seconds": inward}


@pytest.mark.parametrize(
    ("faults", "fitting", "unfitting"),
    [
        (LinkFaults(), took(0.001, 0.001), took(0.001, None)),
        (LinkFaults(), took(0.09, 0.09), {"refused": True}),
        (LinkFaults(cut="stall"), took(None, None), took(None, 0.001)),
        (LinkFaults(cut="drop", direction="in"), took(0.001, None), took(None, None)),
        (LinkFaults(cut="refuse"), {"refused": True}, took(None, None)),
        (LinkFaults(delay_seconds=0.03), took(0.03, 0.04), took(0.03, 0.001)),
        (LinkFaults(delay_seconds=5), took(None, None), took(0.05, None)),
        (LinkFaults(delay_seconds=0.03, jitter_seconds=0.02), took(0.01, 0.05), took(0.001, 0.05)),
        (LinkFaults(rate_kb_per_s=10), took(0.02, 0.02), took(0.001, 0.02)),
    ],
)
def test_a_probe_must_fit_the_faults(faults, fitting, unfitting):
    assert behaves_as(faults, fitting)
    assert not behaves_as(faults, unfitting)


@pytest.mark.parametrize(
    ("faults", "fitting", "unfitting"),
    [
        (LinkFaults(), 0.001, None),
        (LinkFaults(cut="refuse"), None, 0.001),
        (LinkFaults(cut="stall", direction="out"), None, 0.001),
        (LinkFaults(cut="stall", direction="in"), 0.001, None),
        (LinkFaults(delay_seconds=0.03), 0.03, 0.001),
    ],
)
def test_a_datagram_must_fit_the_faults(faults, fitting, unfitting):
    assert sends_as(faults, fitting)
    assert not sends_as(faults, unfitting)
