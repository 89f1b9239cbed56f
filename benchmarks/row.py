"""What a row of the suite is. `topics.py` lists them all."""

from dataclasses import dataclass

from benchmarks.jobs import Maker


@dataclass(frozen=True)
class Peer:
    name: str
    make: Maker
    goal: float | None = None  # How many times faster fastex is meant to be.
    avx2_goal: float | None = None  # In place of `goal` with AVX2.


@dataclass(frozen=True)
class Row:
    name: str
    make: Maker
    peers: tuple[Peer, ...] = ()
    budget: float | None = None  # In H with AVX-512. With a `base`, in that row's time per pixel, on any CPU.
    avx2_budget: float | None = None  # In H.
    base: str | None = None  # The name of a row that does the same job on plainer input.
