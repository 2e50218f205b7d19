"""The bench of `engine`: the tests that any engine passes, and those of the ports that this one has."""

from systolith.cocotb_tests.engine.common import *  # noqa: F403
from systolith.cocotb_tests.engine.steps import *  # noqa: F403
from systolith.toolchain.cocotb_runner import read_brief

if read_brief().params.axi_bits:
    from systolith.cocotb_tests.engine.axi import *  # noqa: F403
else:
    from systolith.cocotb_tests.engine.streams import *  # noqa: F403
if read_brief().params.networks:
    from systolith.cocotb_tests.engine.layers import *  # noqa: F403
