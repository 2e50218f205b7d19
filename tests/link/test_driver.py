"""The pyserial driver against the simulated top, through a pseudo-terminal."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import systolith
from systolith import MeshParams, SystolithError
from systolith.hdl.shell.protocol import Address, State
from systolith.host import identity, line
from systolith.host.frames import END, Parser, encode
from systolith.sim.backends.choose import stimulus_of
from systolith.sim.systolic.framing import mesh_product
from tests.link.conftest import MESH, Noise

rng = np.random.default_rng(0)
A, B = rng.integers(-128, 128, (6, 40)), rng.integers(-128, 128, (40, 12))  # several buffers full, on every stream
LONG = rng.integers(-128, 128, (24, 2)), rng.integers(-128, 128, (2, 18))  # far more out than in


@pytest.fixture(autouse=True)
def files(cli, monkeypatch):
    monkeypatch.setattr(line, "PATIENCE_SECONDS", 120)  # however loaded the machine is
    np.save("A.npy", A)
    np.save("B.npy", B)


@pytest.fixture
def terminal(monkeypatch):
    """A pseudo-terminal with nothing behind it."""
    monkeypatch.setattr(line, "PATIENCE_SECONDS", 0.2)
    ends = os.openpty()
    yield os.ttyname(ends[1])
    for end in ends:
        os.close(end)


def rewriting(change):
    """A tap that passes each intact frame through `change`, which gives the frames to send in its place."""
    parser = Parser()
    return lambda data: b"".join(
        END + encode(new.address, new.position, new.payload) for old in parser.feed(data) for new in change(old)
    )


def test_run_takes_its_parameters_from_the_bitstream(cli, mesh_port):
    report = cli(f"run mesh A.npy B.npy -o C.npy --rows 2 --json --on {mesh_port}").json
    assert (np.load("C.npy") == A @ B).all()
    assert [report[key] for key in ("matches_model", "macs_per_cycle", "cycles", "utilisation")] == [
        True,
        6,
        None,
        None,
    ]


@pytest.mark.parametrize("seed, operands", [(1, (A, B)), (2, LONG)])
def test_damaged_lost_repeated_and_invented_bytes_change_nothing(mesh_port, wires, seed, operands):
    noises = Noise(seed, 0.003), Noise(-seed - 10, 0.003)
    wires(*noises)
    assert (systolith.run("mesh", *operands, on=mesh_port) == operands[0] @ operands[1]).all()
    assert all(len(noise.made) == 4 for noise in noises)


def test_lost_and_repeated_frames_change_nothing(mesh_port, wires):
    copies = np.random.default_rng(3)
    wires(*(rewriting(lambda frame: [frame] * copies.choice([0, 1, 2], p=[0.1, 0.6, 0.3])) for _ in range(2)))
    assert (systolith.run("mesh", *LONG, on=mesh_port) == LONG[0] @ LONG[1]).all()


def test_the_board_drops_bytes_for_which_it_gave_no_credit(mesh_port):
    job = mesh_product(MeshParams(family="ice40", **MESH), A, B)
    with systolith.connect(mesh_port) as board:
        board.line.exchange(Address.RESET)
        too_much = b"".join(encode(Address.STREAMS, at, bytes(200)) for at in range(0, 1000, 200))
        positions = {frame.address: frame.position for frame in board.line.exchange(Address.POLL, too_much)}
        assert positions[Address.STREAMS] == 400
        assert board.simulate(stimulus_of(job)).difference(job.expected()) is None


def test_a_run_after_a_killed_host_starts_afresh(mesh_port, wires):
    class Killed(BaseException):
        pass

    written = []

    def dying(data):
        if len(written) == 2:
            raise Killed
        written.extend([data] * (len(data) > 300))
        return data[:300] + encode(Address.POLL, 0)[:4] if len(written) == 2 else data

    wires(dying, bytes)
    with pytest.raises(Killed):
        systolith.run("mesh", B.T, A.T, on=mesh_port)
    wires()
    assert (systolith.run("mesh", A, B, on=mesh_port) == A @ B).all()


def test_a_core_that_stops_leaves_the_recording_short(mesh_port):
    job = mesh_product(MeshParams(family="ice40", **MESH), A[:2], B[:, :3])
    with systolith.connect(mesh_port) as board:
        recording = board.simulate(replace(stimulus_of(job), counts={"c": 3}))
        assert recording.difference(job.expected()) is None and len(recording.outputs["c"]) == 2
        with pytest.raises(SystolithError, match="--family is ice40, not generic"):
            board.simulate(stimulus_of(mesh_product(MeshParams(**MESH), A, B)))


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("mesh A.npy B.npy --rows 4", ["--rows is 2, not 4", "build"]),
        ("mesh A.npy B.npy --dataflow ws", ["--dataflow is os, not ws"]),
        ("pe A.npy B.npy", ["holds `mesh --family ice40 --rows 2", "build pe"]),
        ("mesh U.npy B.npy", ["255", "--a-unsigned", "holds `mesh", "systolith build"]),
    ],
)
def test_a_mismatch_is_refused(cli, mesh_port, arguments, words):
    np.save("U.npy", np.full(A.shape, 255, np.uint8))
    Path("C.npy").write_text("precious")
    cli(f"run {arguments} -o C.npy --on {mesh_port}").refused(*words)
    assert Path("C.npy").read_text() == "precious"


def test_a_bitstream_of_another_version_is_refused(mesh_port, monkeypatch):
    monkeypatch.setattr(identity, "_version", lambda: "99")
    with pytest.raises(SystolithError, match=r"is from Systolith \d.*build it again"):
        systolith.run("mesh", A, B, on=mesh_port)
    with pytest.raises(SystolithError, match="another Systolith"):
        identity.read_identity(b'{"systolith":"99","core":"abacus"}\n', mesh_port)


@pytest.mark.parametrize("state, message", [(State.STARTED, "failed its self-test"), (State.PASSED, "restarted")])
def test_a_board_in_a_bad_state_is_refused(mesh_port, wires, state, message):
    wires(from_board=rewriting(lambda f: [replace(f, position=state) if f.address == Address.STATE else f]))
    with pytest.raises(SystolithError, match=message):
        systolith.run("mesh", A, B, on=mesh_port)


def test_a_line_that_passes_no_data_is_given_up(mesh_port, wires):
    wires(rewriting(lambda frame: [] if frame.payload else [frame]))
    with pytest.raises(SystolithError, match=r"damaged.*link-test"):
        systolith.run("mesh", A, B, on=mesh_port)


def test_ports_that_are_no_board(cli, terminal, wires):
    run = "run mesh A.npy B.npy -o C.npy --on"
    cli(run, terminal).refused("does not answer at 1000000 baud", "PORT@BAUD")
    cli(run, f"{terminal}@115200").refused("does not answer at 115200 baud")
    cli(run, f"{terminal}@fast").refused("baud rate", "fast")
    cli(run, "./nothing").refused("cannot use ./nothing")
    cli(run, "./A.npy").refused("cannot use ./A.npy")
    with line.open_line(terminal):
        cli(run, terminal).refused("no other program")
    wires(from_board=lambda data: b"login: ~")
    cli(run, terminal).refused("sends bytes, but no reply")
    echo = []
    wires(lambda data: echo.append(data) or b"", lambda data: echo.pop() if echo else b"")
    cli(run, terminal).refused("does not say what it holds")
    assert not Path("C.npy").exists()


def test_a_cable_that_is_pulled_out():
    far, near = os.openpty()
    with line.open_line(os.ttyname(near)) as opened, pytest.raises(SystolithError, match=r"lost .*check the cable"):
        os.close(far)
        opened.exchange(Address.POLL)
    os.close(near)


def test_without_pyserial_the_extra_is_named(cli, terminal, monkeypatch):
    monkeypatch.setitem(sys.modules, "serial", None)
    cli("link-test", terminal).refused("systolith[serial]")


def test_the_link_test_on_a_clean_line(cli, mesh_port):
    ended = cli(f"link-test {mesh_port} --kib 3 --json")
    errors = [ended.json[key] for key in ("wrong_bytes_to_board", "wrong_bytes_from_board", "lost_blocks")]
    assert (ended.status, ended.json["bytes_each_way"], errors) == (0, 3072, [0, 0, 0])


def test_the_link_test_counts_errors_in_each_direction(cli, mesh_port, wires):
    def flipped(frame, places):
        return [replace(frame, payload=bytes(byte ^ (i in places) for i, byte in enumerate(frame.payload)))]

    blocks = iter(
        [
            lambda frame: flipped(frame, {10, 500, 1023}),
            lambda frame: [],
            lambda frame: [replace(frame, payload=frame.payload[:99] + frame.payload[100:])],
            lambda frame: [frame],
        ]
    )
    wires(
        rewriting(lambda frame: next(blocks)(frame) if frame.address == Address.TEST else [frame]),
        rewriting(lambda frame: flipped(frame, {7}) if frame.address == Address.PATTERN else [frame]),
    )
    ended = cli(f"link-test {mesh_port} --kib 4 --json")
    errors = [ended.json[key] for key in ("wrong_bytes_to_board", "wrong_bytes_from_board", "lost_blocks")]
    assert (ended.status, errors) == (1, [3, 8, 2])
