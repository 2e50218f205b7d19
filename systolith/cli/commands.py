"""The commands and their options. A core's own options come from its parameter class."""

from __future__ import annotations

import dataclasses
import inspect
import typing
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Group, Parameter

import systolith
from systolith.cli.report import cell_text, reporting
from systolith.cli.sweep import parse_list, print_sweep
from systolith.cli.virtual import serving
from systolith.hdl.errors import CheckFailed
from systolith.hdl.params import Options, typed
from systolith.hdl.shell.protocol import DEFAULT_BAUD
from systolith.hdl.systolic.operands import OperandParams
from systolith.registry import CORES, Core

_REQUIRED = inspect.Parameter.empty
_CORE_OPTIONS = Group("Core parameters", sort_key=1)


def _option(name: str, kind: Any, default: Any, help: str, **settings: Any) -> inspect.Parameter:
    annotation = Annotated[kind, Parameter(help=help, **settings)]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _output(default: Any, help: str) -> inspect.Parameter:
    return _option("output", Path, default, help, alias="-o")


def _list_option(name: str, default: Any, help: str, **settings: Any) -> inspect.Parameter:
    return _option(name, list[str], default, help, consume_multiple=True, **settings)


def _options_of(options: type[Options], *, implied: Collection[str] = (), **settings: Any) -> list[inspect.Parameter]:
    """Those that are `implied` have another default than the class's, so a flag among them can be turned off."""
    hints, parameters = typing.get_type_hints(options), []
    for f in dataclasses.fields(options):
        help, own = f.metadata["help"], dict[str, Any]()
        if f.name in implied:
            help, own = f"{help} [default: the board's]", {"show_default": False}
            own |= {"negative": typed(f.name, False)} if hints[f.name] is bool else {}
        parameters.append(_option(f.name, hints[f.name], f.default, help, **settings | own))
    return parameters


_DEVICES = "ecp5-85f, ecp5-45f, ecp5-25f, ecp5-12f, ice40-up5k, gw1nr-9 or gw2a-18."
_JSON = _option("json", bool, False, "Print one JSON object on stdout.")
_RESET_LOW = _option("reset_low", bool, False, "Ports aclk and aresetn (active low) instead of clk and rst.")
_ON = _option("on", str, None, "model, amaranth, icarus, verilator or PORT[@BAUD]; the fastest simulator.")
_PLACER_SEED = _option("seed", int, 1, "Seed of the placer.")

_CORE_VERBS = {
    "generate": [
        _output(_REQUIRED, "Folder to write into."),
        _option("name", str, None, "Name of the top module and files."),
        _option("models", bool, False, "Also write models of a vendor family's blocks, for simulators and linters."),
        _RESET_LOW,
    ],
    "verify": [
        _option("sim", Literal["icarus", "verilator"], None, "Simulator; by default the quicker one for this core."),
        _option("waves", bool, False, "Write a waveform, with the expected outputs beside the real ones."),
        _output(Path(), "Folder for the waveform."),
        _option("seed", int, 0, "Seed of the operands and stalls."),
        _RESET_LOW,
    ],
    "run": [
        _output(None, "File for the result: .npy or .csv."),
        _ON,
    ],
    "synth": [
        _option("device", str, _REQUIRED, _DEVICES),
        _PLACER_SEED,
    ],
    "sweep": [
        _list_option("device", _REQUIRED, _DEVICES),
        _list_option("seed", None, "Seeds of the placer; 1 unless told.", alias="--seeds"),
        _output(None, "File for the table: .csv."),
        _option("plot", Path, None, "File for the Pareto plot: .png, .svg or .pdf."),
        _option("jobs", int, None, "Points at a time; by default one for each processor.", alias="-j"),
        _option("scheduler", str, None, "Address of a Dask scheduler, whose workers then do the work."),
        _option("timeout", float, 60, "Minutes after which a point counts as failed."),
    ],
    "build": [
        _option("board", str, _REQUIRED, "A name from 'systolith boards', or module:Class."),
        _output(_REQUIRED, "Folder to write into."),
        _option("clock_mhz", float, None, "Clock to meet; by default the fastest that is met."),
        _option("baud", int, DEFAULT_BAUD, "The UART's bits a second."),
        _PLACER_SEED,
        _option("program", bool, False, "Load it with openFPGALoader."),
    ],
    "virtual": [_option("board", str, "ulx3s-85f", "The board whose family and default sizes to use.")],
    "show": [
        _output(None, "HTML file to write, instead of playing in the terminal."),
        _option("seed", int, 42, "Seed of the example."),
    ],
}


def _with_signature(command: Callable[..., None], parameters: Sequence[inspect.Parameter]) -> Callable[..., None]:
    vars(command)["__signature__"] = inspect.Signature([*parameters, _JSON])
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in (*parameters, _JSON)}
    return command


def _positional(name: str, kind: Any, help: str, default: Any = _REQUIRED) -> inspect.Parameter:
    return _option(name, kind, default, help).replace(kind=inspect.Parameter.POSITIONAL_ONLY)


def _show(core: str, *inputs: Path, json: bool, **given: Any) -> None:
    view = systolith.show(core, *inputs, **given)
    if json or "output" in view.report:
        reporting(lambda: view, json=json)
    else:
        view.play()
    if view.scene.fault:
        raise CheckFailed(str(view.scene.fault), view.report)


def _sweep_command(core: Core) -> Callable[..., None]:
    hints = typing.get_type_hints(core.params) | {"device": str, "seed": int}

    def command(*, json: bool = False, **given: Any) -> None:
        given |= {name: parse_list(name, hints[name], words) for name, words in given.items() if name in hints}
        report = systolith.sweep(core.name, **given)
        if json:
            reporting(lambda: report, json=True)
        else:
            print_sweep(report)

    def described(field: dataclasses.Field[Any]) -> str:
        hint = hints[field.name]
        choices = ("no", "yes") if hint is bool else typing.get_args(hint) * (typing.get_origin(hint) is Literal)
        default = "" if field.default is None else f" [default: {cell_text(field.name, field.default)}]"
        default *= field.name != "family"  # the device implies it
        return field.metadata["help"] + f" [choices: {', '.join(map(str, choices))}]" * bool(choices) + default

    lists = [_list_option(f.name, None, described(f), group=_CORE_OPTIONS) for f in dataclasses.fields(core.params)]
    return _with_signature(command, [*_CORE_VERBS["sweep"], *lists])


def _core_command(verb: str, core: Core) -> Callable[..., None]:
    if verb == "sweep":
        return _sweep_command(core)

    def command(*inputs: Path, json: bool = False, **given: Any) -> None:
        if verb == "show":
            _show(core.name, *inputs, json=json, **given)
        else:
            present = serving if verb == "virtual" else reporting
            present(lambda: getattr(systolith, verb)(core.name, *inputs, **given), json=json)

    implied = {"family", *core.params.on_board("ice40-up5k", {})} if verb in ("build", "virtual") else ()
    parameters = [*_CORE_VERBS[verb], *_options_of(core.params, implied=implied, group=_CORE_OPTIONS)]
    if verb == "run":
        parameters += _options_of(core.run_options)
    if verb in ("run", "show"):
        default = _REQUIRED if verb == "run" else None
        parameters[:0] = [_positional(role, Path, "Input file.", default) for role in core.inputs]
    return _with_signature(command, parameters)


def _compare_command() -> Callable[..., None]:
    def compare(*shape: int, json: bool = False, **given: Any) -> None:
        from systolith.cli.comparison import print_comparison

        report = systolith.compare(*shape, **given)
        if json:
            reporting(lambda: report, json=True)
        else:
            print_comparison(report)

    parameters = [
        _positional("M", int, "Rows of A."),
        _positional("K", int, "Columns of A, and rows of B."),
        _positional("N", int, "Columns of B; 1 for a vector."),
        _option("multipliers", int, 64, "Multipliers in each core."),
        _option("bandwidth", float, 16, "Bytes that the memory moves in a clock cycle."),
        _output(None, "File for the roofline plot: .png, .svg or .pdf."),
        *_options_of(OperandParams, group=_CORE_OPTIONS),
    ]
    return _with_signature(compare, parameters)


def _network_command(verb: str) -> Callable[..., None]:
    def command(*files: Path, json: bool = False, **given: Any) -> None:
        reporting(lambda: getattr(systolith, verb)(*files, **given), json=json)

    parameters = [_positional("MODEL", Path, "A TFLite or ONNX model, or a compiled network.")]
    if verb == "infer":
        parameters += [
            _positional("INPUT", Path, "A .npy or IDX file, a picture, or a folder of pictures."),
            _output(None, "File for the outputs: .npy or .csv."),
            _ON,
            _option("labels", Path, None, "The right classes, to report accuracy."),
            _option("zero_skip", bool, True, "Spend no cycles on zero activations.", negative="--no-zero-skip"),
        ]
    else:
        parameters.append(_output(None, "File for the compiled network."))
    parameters += [
        _option("calibrate", Path, None, "Typical inputs, to quantise a float ONNX model."),
        _option("pixels", Literal["auto", "raw", "unit", "signed"], "auto", "Pixels as 0 to 255, 0 to 1 or -1 to 1."),
        *_options_of(CORES["engine"].params, group=_CORE_OPTIONS),
    ]
    return _with_signature(command, parameters)


def tools(action: Literal["install"] | None = None, /, *, json: bool = False) -> None:
    reporting(lambda: systolith.tools(install=bool(action)), json=json)


def boards(*, json: bool = False) -> None:
    from systolith.boards.catalogue import BOARDS, find_board

    reporting(lambda: {name: find_board(name).device.name for name in BOARDS}, json=json)


def link_test(port: str, /, *, kib: int = 64, json: bool = False) -> None:
    reporting(lambda: systolith.link_test(port, kib=kib), json=json)


def command_of(verb: str, summary: str) -> App:
    app = App(name=verb, help=summary)
    if verb in _CORE_VERBS:
        for core in CORES.values():
            app.command(_core_command(verb, core), name=core.name, help=inspect.getdoc(core.params))
    elif verb in ("infer", "compile"):
        app.default(_network_command(verb))
    else:
        plain: dict[str, Callable[..., None]] = {"tools": tools, "boards": boards, "link-test": link_test}
        app.default(_compare_command() if verb == "compare" else plain[verb])
    return app
