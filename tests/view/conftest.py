import pytest
from amaranth.hdl import Mux

from systolith.hdl.primitives.multiplier import Multipliers


@pytest.fixture
def break_pe(monkeypatch):
    """Puts a fault into the RTL: one PE's multiplier gives 1 more than it should, where that is `product`."""

    def inject(pe, product):
        multiply = Multipliers.multiply

        def faulty(self, a, b, name):
            right = multiply(self, a, b, name)
            return Mux(right == product, product + 1, right) if name == f"{pe}_product" else right

        monkeypatch.setattr(Multipliers, "multiply", faulty)

    return inject
