"""Constants beside each ECP5 multiplier.

nextpnr feeds the constant control pins of every `MULT18X18D` from one pair of LUTs. In a design that is full of them,
those wires take longer to route than all others together, and may never finish.
"""

from __future__ import annotations

from itertools import count
from typing import Any

_ROUTED_PINS = ("CE0", "RST0", "SIGNEDA", "SIGNEDB", "SOURCEA", "SOURCEB")  # the bitstream ties the data pins


def tie_off_multipliers(module: dict[str, Any]) -> None:
    """Gives each multiplier in a module of Yosys's JSON a LUT of its own for 0, and one for 1."""
    used = (bit for net in module["netnames"].values() for bit in net["bits"] if isinstance(bit, int))
    fresh = count(max(used) + 1)
    for name, cell in list(module["cells"].items()):
        for level in "01" * (cell["type"] == "MULT18X18D"):
            wire = [next(fresh)]
            cell["connections"] |= {pin: wire for pin in _ROUTED_PINS if cell["connections"].get(pin) == [level]}
            module["netnames"][f"{name}_tie_{level}"] = {"hide_name": 0, "bits": wire, "attributes": {}}
            module["cells"][f"{name}_tie_{level}_lut"] = {
                "type": "LUT4",
                "parameters": {"INIT": 16 * level},
                "attributes": {},
                "port_directions": {"Z": "output"},
                "connections": {"Z": wire},
            }
