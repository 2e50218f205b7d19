import json
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from systolith.cli import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@dataclass
class Ended:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def refused(self, *words):
        """Status 2 and one line on stderr, which has each of `words`."""
        assert (self.status, self.out) == (2, "")
        (line,) = self.err.splitlines()
        assert all(word in line for word in words), line


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *map(str, more)])
        return Ended(stop.value.code, *capsys.readouterr())

    return run
