"""The list of commands. Only the one that is named is loaded, which keeps start-up short."""

from __future__ import annotations

from collections.abc import Sequence

from cyclopts import App, Parameter

_SUMMARIES = {
    "generate": "Write a core's Verilog, datasheet, JSON description and FuseSoC file.",
    "verify": "Run a core's cocotb bench on its exported Verilog.",
    "run": "Run your data on a core's RTL, and check it against the golden model.",
    "synth": "Place and route a core, and report its clock and area.",
    "sweep": "Place and route every combination of lists, such as --rows 4,8,16, and find the Pareto front.",
    "build": "Build a board's bitstream, holding a core, its self-test and the link to the host.",
    "virtual": "Simulate a whole board on a pseudo-terminal, for 'run --on' and 'link-test'.",
    "show": "Watch a core's RTL work, cycle by cycle. With no input it makes a small example, 4 wide unless told.",
    "compare": "Set the chain, the tree, both meshes and the cluster side by side, from their cycle formulas.",
    "tools": "List the external tools; 'tools install' first fetches the simulators that are missing.",
    "boards": "List the boards that build knows, each with its device.",
    "link-test": "Send KIB KiB of PRBS-31 to the board on PORT[@BAUD] and back, and report errors and throughput.",
    "infer": "Run an int8 network on the engine's RTL.",
    "compile": "Check a network against an engine, and save it.",
}


def make_app(tokens: Sequence[str]) -> App:
    app = App(
        name="systolith",
        help="Generate, verify and build matrix and FFT hardware for open FPGA toolchains.",
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
        suppress_keyboard_interrupt=False,
    )
    for verb, summary in _SUMMARIES.items():
        if verb in tokens[:2]:
            from systolith.cli.commands import command_of

            app.command(command_of(verb, summary))
        else:
            app.command(App(name=verb, help=summary))
    return app
