import pytest

from systolith.toolchain.cache import cached


def test_only_finished_builds_are_reused(tmp_path, monkeypatch):
    monkeypatch.setenv("SYSTOLITH_CACHE", str(tmp_path))

    def interrupted(work):
        (work / "file").write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("kind", [1], interrupted)
    entry = cached("kind", [1], lambda work: (work / "file").write_text("whole"))
    assert (entry / "file").read_text() == "whole"
    assert cached("kind", [1], interrupted) == entry != cached("kind", [2], lambda work: None)
