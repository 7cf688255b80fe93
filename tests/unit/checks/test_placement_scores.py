import pytest

from simoom.checks.built_in.placement.scores import fit
from simoom.checks.facts.room import Size


@pytest.mark.parametrize("cores", [0, 4])
def test_the_fit_goes_from_0_for_an_empty_node_to_1_for_a_full_one_whatever_its_cores(cores):
    node, empty = Size(cpu=1000, memory=2000, cores=cores), Size(cpu=0, memory=0, cores=0)
    term = fit(node, empty, node._replace(cores=0))
    assert (term.low, term.high) == (0, 1)
