import pytest

from benchmarks.measure import DATA
from systolith import SystolithError
from systolith.network import first_tensor, model_output
from systolith.sim.network.model import run_network

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public models and MNIST are absent: set SYSTOLITH_DATA")


def infer(network, inputs, **options):
    return model_output(network, run_network(network, first_tensor(network, inputs, **options)))


def kinds(network):
    return [type(layer).__name__ for layer in network.layers]


def refusal(function, *arguments, **options):
    """The message, which must be one line."""
    with pytest.raises(SystolithError) as raised:
        function(*arguments, **options)
    (line,) = str(raised.value).splitlines()
    return line
