"""Whether a fault can change an output, by the model checker of the ABC inside Yosys."""

from __future__ import annotations

import resource
import subprocess
from pathlib import Path

from benchmarks.mutation.netlist import SELECT_BITS, Netlist
from systolith.toolchain import yowasp
from systolith.toolchain.cache import cached

CPU_SECONDS = 20

# Yosys starts ABC only to map some logic, so it gets one gate. The verdict is on disk before it looks for that.
_GATE = "module gate(input a, b, output y); assign y = a & b; endmodule"
_SEARCH = "sim3 -F 128 -W 4 -R 8"  # 256 random runs of 1,024 cycles, each round going on from the rarest states
_PROOF = "dprove -r -m -j"


def _seldom(name: str, draws: int) -> tuple[list[str], str]:
    """New inputs, and logic that makes `name` high only when all of them are."""
    inputs = [f"{name}/{draw}" for draw in range(draws)]
    return inputs, f".names {' '.join(inputs)} {name}\n{'1' * draws} 1"


def _stimulus(inputs: list[str]) -> tuple[list[str], list[str]]:
    """Free inputs, and logic from them to the core's. It starts in reset, and can then give any sequence at all.

    Under random inputs resets are rare, and in half of the runs so is each `last` and `ready`.
    """
    free, logic = _seldom("reset", 9)
    text = [logic, ".names high\n1", ".latch high started 0", ".names reset started rst\n1- 1\n-0 1"]
    for name in inputs:
        if not name.endswith(("last", "ready")):
            free.append(name)
            continue
        draws, logic = _seldom(f"{name}/rare", 4)
        free += draws
        text += [logic, f".latch {name}/keep {name}/often 0"]
        text.append(f".names started {name}/often {draws[1]} {name}/keep\n11- 1\n0-1 1")
        text.append(f".names {name}/often {draws[0]} {name}/rare {name}\n11- 1\n--1 1")
    return free, text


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

    free, text = _stimulus(inputs)
    text[:0] = [
        ".model miter",
        f".inputs {' '.join(free)}",
        " ".join([".outputs", *(f"d{i}" for i in range(len(compared)))]),
    ]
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


def _can_differ(miter: str, commands: str) -> bool | None:
    script = f"read_blif miter.blif; strash; orpos; scleanup; {commands}; write_status status.txt"

    def build(work: Path) -> None:
        files = {"gate.v": _GATE, "check.abc": script, "miter.blif": miter}
        for name, text in (files | {"status.txt": ""}).items():
            (work / name).write_text(text)
        command = [*yowasp.command("yosys"), "-q", "-p", "read_verilog gate.v; techmap; abc -script check.abc"]
        with subprocess.Popen(command, cwd=work, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as yosys:
            resource.prlimit(yosys.pid, resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        (work / "miter.blif").unlink()

    folder = cached("mutation", [miter, CPU_SECONDS, script], build)
    return {"snl_SAT": True, "snl_UNSAT": False}.get((folder / "status.txt").read_text().partition(" ")[0])


def changes_an_output(netlist: Netlist, fault: int) -> bool | None:
    """Under any inputs, also those that break a protocol. None if neither a search nor a proof tells.

    The proof is that the fault never reaches even a register, which is far easier than that it reaches no output.
    """
    gates = netlist.gates.read_text()
    if _can_differ(_miter(gates, fault, shared_state=False), _SEARCH):
        return True
    return False if _can_differ(_miter(gates, fault, shared_state=True), _PROOF) is False else None
