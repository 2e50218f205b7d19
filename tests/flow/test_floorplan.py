"""The help that nextpnr gets with a full ECP5, on the blocks of a small engine."""

import re

from amaranth.hdl import Fragment, Instance

from systolith import EngineParams
from systolith.boards.floorplan import place_blocks, place_reset
from systolith.boards.tie_offs import tie_off_multipliers
from systolith.hdl.cluster.params import ClusterParams


def blocks(fragment, path):
    """Named as Yosys flattens them."""
    for child, name, _ in fragment.subfragments:
        if isinstance(child, Instance):
            yield f"{path}.{name}", {"type": child.type, "attributes": {}}
        else:
            yield from blocks(child, f"{path}.{name}")


def engine_cells(path="core"):
    engine = EngineParams(rows=4, cols=8, weight_kib=48, activation_kib=16, axi_bits=0, networks=True, family="ecp5")
    return dict(blocks(Fragment.get(engine.component(), platform=object()), path))


def test_every_block_of_an_engine_gets_a_site_and_the_columns_lie_in_order():
    cells = engine_cells()
    place_blocks({"cells": cells})
    sites = {name: cell["attributes"]["BEL"] for name, cell in cells.items()}
    assert len(set(sites.values())) == len(cells) > 50
    xs = [int(re.match(r"X(\d+)", sites[f"core.array.pe_1_{c}_product_0x0_dsp"])[1]) for c in range(8)]
    assert xs == sorted(xs)


def test_each_core_of_a_cluster_keeps_to_a_strip_of_its_own():
    cluster = ClusterParams(rows=1, cols=2, lanes=4, format="fp32", axi_bits=0, family="ecp5")
    cells = dict(blocks(Fragment.get(cluster.component(), platform=object()), "core"))
    place_blocks({"cells": cells})
    left, right = (
        [
            int(re.match(r"X(\d+)", cell["attributes"]["BEL"])[1])
            for name, cell in cells.items()
            if re.search(place, name)
        ]
        for place in (r"(core|keeper)_0_0", r"(core|keeper)_0_1")
    )
    assert len(left) == len(right) > 20 and max(left) < min(right)


def test_only_the_register_of_a_shells_reset_is_fixed():
    cells = {bit: {"type": "TRELLIS_FF", "connections": {"Q": [bit]}, "attributes": {}} for bit in (2, 3)}
    place_reset({"cells": cells, "netnames": {"shell.core.core_rst": {"bits": [3]}, "rst": {"bits": [2]}}})
    assert ["BEL" in cell["attributes"] for cell in cells.values()] == [False, True]


def test_two_arrays_are_left_to_nextpnr():
    cells = engine_cells("one") | engine_cells("two")
    place_blocks({"cells": cells})
    assert not any(cell["attributes"] for cell in cells.values())


def test_a_multipliers_constants_keep_their_values():
    pins = {"CE0": ["1"], "RST0": ["0"], "SIGNEDA": ["1"], "SIGNEDB": [5], "A0": ["0"]}
    cells = {name: {"type": "MULT18X18D", "connections": dict(pins)} for name in "ab"}
    tie_off_multipliers({"cells": cells, "netnames": {"sign": {"bits": [5, "0"]}}})
    levels = {
        cell["connections"]["Z"][0]: cell["parameters"]["INIT"] for cell in cells.values() if "parameters" in cell
    }
    assert len(levels) == 4 and 5 not in levels
    for name in "ab":
        wired = cells[name]["connections"]
        assert [levels[wired[pin][0]] for pin in ("CE0", "RST0", "SIGNEDA")] == [16 * "1", 16 * "0", 16 * "1"]
        assert (wired["SIGNEDB"], wired["A0"]) == ([5], ["0"])
