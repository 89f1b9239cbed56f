"""The gate's decisions, on scripted times."""

import itertools

import click
import pytest

from benchmarks import gate
from benchmarks.runs import Timing


def scripted(*times, row="LBP"):
    """A stand-in for the suite that gives these times in turn, then the last for ever."""
    script = itertools.chain(times, itertools.repeat(times[-1]))
    return lambda tests, seconds: {(row, "fastex"): Timing(next(script), 1)}


def decide(base, head):
    gate.judge(*gate.compare(base, head, 0.15), 0.15)


def test_noise_that_passes_is_no_regression(capsys):
    decide(scripted(1), scripted(1.9, 1.4, 1.6, 1.02, 3))
    assert "+2.0%" in capsys.readouterr().out


@pytest.mark.parametrize("base", [(1,), (1.4, 1), (1, 1.4)])
def test_a_lasting_slowdown_fails_even_if_noise_hit_the_base(base):
    with pytest.raises(click.ClickException, match="slower: LBP"):
        decide(scripted(*base), scripted(1.3))


def test_a_base_with_nothing_to_compare_fails():
    with pytest.raises(click.ClickException, match="none of these rows"):
        decide(scripted(1, row="LRS"), scripted(1))
