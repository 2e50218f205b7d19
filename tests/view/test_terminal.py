"""The player, on an emulated terminal."""

import io
import os
import re
import sys

import pexpect
import pyte


def test_keys_step_play_and_scroll():
    screen = pyte.Screen(80, 12)
    terminal, env = pyte.Stream(screen), os.environ | {"TERM": "xterm-256color", "PYTHONUTF8": "1"}
    command = ["-m", "systolith", "show", "chain"]
    with pexpect.spawn(sys.executable, command, env=env, dimensions=(12, 80), encoding="utf-8") as player:
        for keys, shown in [
            ("", "expected y.*scroll"),
            ("\x1b[H", "cycle 0,.*paused 2/s"),
            ("\x1b[C" * 3, "cycle 3,"),
            ("\x1b[D", "cycle 2,"),
            ("jjj", "^(?!.*expected y).*┌"),
            ("++++ ", "cycle 15,.*paused 32/s"),
        ]:
            player.send(keys)
            while not re.search(shown, "".join(screen.display)):
                terminal.feed(player.read_nonblocking(1 << 16, timeout=120))
        player.send("q")
        player.expect(pexpect.EOF)
        assert player.wait() == 0 and "cycle 15," in player.before


def test_an_output_that_cannot_hold_the_picture_is_refused(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
        ended = cli("show chain")
    ended.refused("ascii", "-o FILE.html")
