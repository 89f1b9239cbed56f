"""The gate's decisions, on scripted times."""

import itertools
import json

import click
import pytest

from benchmarks import gate, runs
from benchmarks.runs import Timing


def scripted(*times, row="LBP"):
    """A stand-in for the suite that gives these times in turn, then the last for ever."""
    script = itertools.chain(times, itertools.repeat(times[-1]))
    return lambda tests, seconds: {(row, "fastex"): Timing(next(script), 1)}


@pytest.fixture
def decide(monkeypatch):
    def run(base, head, json_path=None):
        monkeypatch.setattr(gate, "base_measurer", lambda name, select: base)
        monkeypatch.setattr(runs, "measure", lambda tests, select, seconds: head(tests, seconds))
        gate.run("main", "", 0.15, json_path)

    return run


def test_noise_that_passes_is_no_regression(decide, capsys):
    decide(scripted(1), scripted(1.9, 1.4, 1.6, 1.02, 3))
    assert "+2.0%" in capsys.readouterr().out


@pytest.mark.parametrize("base", [(1,), (1.4, 1), (1, 1.4)])
def test_a_lasting_slowdown_fails_even_if_noise_hit_the_base(decide, base):
    with pytest.raises(click.ClickException, match="slower: LBP"):
        decide(scripted(*base), scripted(1.3))


def test_a_base_with_nothing_to_compare_fails(decide):
    with pytest.raises(click.ClickException, match="none of these rows"):
        decide(scripted(1, row="LRS"), scripted(1))


def test_a_failing_gate_writes_its_json_too(decide, tmp_path):
    with pytest.raises(click.ClickException):
        decide(scripted(2), scripted(3), tmp_path / "new" / "gate.json")
    saved = json.loads((tmp_path / "new" / "gate.json").read_text())
    assert (saved["base"], saved["threshold"], saved["passed"]) == ("main", 0.15, False)
    assert saved["rows"] == [
        {"row": "LBP", "seconds": 3, "base_seconds": 2, "change": 0.5, "verdict": "slower"}
    ]
