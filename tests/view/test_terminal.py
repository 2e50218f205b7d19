"""The player, in a pseudo-terminal."""

import os
import sys

import pexpect


def test_keys_step_play_and_scroll():
    env = os.environ | {"TERM": "xterm-256color", "PYTHONUTF8": "1", "LINES": "12", "COLUMNS": "80"}
    command = ["-m", "systolith", "show", "chain"]
    with pexpect.spawn(sys.executable, command, env=env, dimensions=(12, 80), encoding="utf-8", timeout=120) as player:
        for keys, shown in [
            ("", "playing 2/s"),
            ("\x1b[H", "cycle 0,.*paused"),
            ("\x1b[C" * 3, "cycle 3,"),
            ("\x1b[D", "cycle 2,"),
            ("jjj", "└"),
            ("++++ ", "playing 32/s"),
            ("", "cycle 15,.*paused 32/s"),
            ("q", pexpect.EOF),
        ]:
            player.send(keys)
            player.expect(shown)
        assert player.wait() == 0
