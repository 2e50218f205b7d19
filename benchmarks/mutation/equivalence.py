"""Whether a fault can change an output, by the model checker of the ABC inside Yosys."""

from __future__ import annotations

import resource
import subprocess
from pathlib import Path

from benchmarks.mutation.netlist import SELECT_BITS, Netlist
from systolith.toolchain import yowasp
from systolith.toolchain.cache import cached

CPU_SECONDS = 6

_FILES = {
    # Yosys starts ABC only to map some logic, so it gets one gate. The verdict is on disk before it looks for that.
    "gate.v": "module gate(input a, b, output y); assign y = a & b; endmodule",
    "check.abc": "read_blif miter.blif; strash; orpos; scleanup; dprove -r -m -j; write_status status.txt",
}


def _miter(gates: str, fault: int, *, shared_state: bool) -> str:
    """The good and the faulty core on the same inputs, with an output for each way in which they can differ.

    With `shared_state` both read the good core's registers, and their next values are compared too.
    """
    lines = [line.split() for line in gates.splitlines() if line.strip()]
    inputs, outputs = (next(line[1:] for line in lines if line[0] == kind) for kind in (".inputs", ".outputs"))
    inputs = [name for name in inputs if not name.startswith("fault[") and name != "rst"]
    latches = [(line[1], line[2], int(line[-1] == "1")) for line in lines if line[0] == ".latch"]
    shared = {"rst", *inputs, *(q for _, q, _ in latches if shared_state)}
    compared = [*outputs, *(d for d, _, _ in latches if shared_state)]

    def net(side: str, name: str) -> str:
        return name if name in shared else f"{side}/{name}"

    text = [
        ".model miter",
        " ".join([".inputs", "reset", *inputs]),
        " ".join([".outputs", *(f"d{i}" for i in range(len(compared)))]),
    ]
    text += [".names high\n1", ".latch high started 0", ".names reset started rst\n1- 1\n-0 1"]  # it starts in reset
    for side, number in (("good", 0), ("bad", fault)):
        text += [f".names {side}/fault[{bit}]" + "\n1" * (number >> bit & 1) for bit in range(SELECT_BITS)]
        if side == "good" or not shared_state:
            text += [f".latch {net(side, d)} {net(side, q)} {init}" for d, q, init in latches]
        for word, *names in lines:
            if word == ".names":
                text.append(" ".join([word, *(net(side, name) for name in names)]))
            elif word[0] in "01-":
                text.append(" ".join([word, *names]))
    for i, name in enumerate(compared):
        text.append(f".names d{i}" if name in shared else f".names good/{name} bad/{name} d{i}\n01 1\n10 1")
    return "\n".join([*text, ".end\n"])


def _can_differ(miter: str) -> bool | None:
    def build(work: Path) -> None:
        files = _FILES | {"miter.blif": miter}
        for name, text in (files | {"status.txt": ""}).items():
            (work / name).write_text(text)
        command = [*yowasp.command("yosys"), "-q", "-p", "read_verilog gate.v; techmap; abc -script check.abc"]
        with subprocess.Popen(command, cwd=work, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as yosys:
            resource.prlimit(yosys.pid, resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        (work / "miter.blif").unlink()

    folder = cached("mutation", [miter, CPU_SECONDS, *_FILES.values()], build)
    return {"snl_SAT": True, "snl_UNSAT": False}.get((folder / "status.txt").read_text().partition(" ")[0])


def changes_an_output(netlist: Netlist, fault: int) -> bool | None:
    """Under any inputs at all, also those that break a protocol. None if ABC cannot tell in `CPU_SECONDS`.

    Most harmless faults never reach even a register, which is far easier to prove.
    """
    gates = netlist.gates.read_text()
    if _can_differ(_miter(gates, fault, shared_state=True)) is False:
        return False
    return _can_differ(_miter(gates, fault, shared_state=False))
