"""Checks that refuse a bad parameter at once and give a good one its single spelling."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from fastex.errors import FastexError

Item = TypeVar("Item")


def _brief(value: Any) -> str:
    return f"an array of shape {value.shape}" if isinstance(value, np.ndarray) and value.ndim else repr(value)


def number(name: str, value: Any, low: float, high: float) -> float:
    """A number in a closed range; an int if it is whole."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= value <= high:  # type: ignore[operator]
        raise FastexError(f"{name} must be a number from {low} to {high}, not {_brief(value)}")
    return int(float(value)) if float(value).is_integer() else float(value)


def whole(name: str, value: Any, low: int, high: int) -> int:
    """A whole number in a closed range."""
    if not isinstance(checked := number(name, value, low, high), int):
        raise FastexError(f"{name} must be a whole number from {low} to {high}, not {_brief(value)}")
    return checked


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise FastexError(f"{name} must be True or False, not {_brief(value)}")
    return bool(value)


def choice(name: str, value: Any, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise FastexError(f"{name} must be one of {', '.join(choices)}, not {_brief(value)}")
    return str(value)


def several(name: str, values: Any, check: Callable[[Any], Item], most: int) -> tuple[Item, ...]:
    """One value or a sequence of different ones, as a tuple."""
    listed = isinstance(values, Iterable) and not isinstance(values, str)
    items = tuple(map(check, islice(values, most + 1) if listed else [values]))
    if not 1 <= len(items) <= most:
        raise FastexError(f"{name} must hold from 1 to {most} values")
    if len(set(items)) < len(items):
        raise FastexError(f"{name} holds a value twice: {items}")
    return items
