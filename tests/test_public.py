"""Every public name is documented and typed. `.ci/run` has mypy check the programs in `typed/`."""

import ast
import doctest
import importlib
import inspect
import re
from pathlib import Path
from typing import Any, get_overloads

import numpy as np
import pytest

import fastex as fx
import fastex.compat
from tests.typed import right

KERNELS = {
    name: importlib.import_module(f"fastex_kernels.{name}").describe for name in ("glcm", "lbp", "lrs")
}


def code_of(thing):
    """A property's function; anything else as it is."""
    return getattr(thing, "fget", None) or getattr(thing, "func", thing)


def public_things():
    named = {name: getattr(fx, name) for name in dir(fx) if name != "__version__"}
    named |= {name: getattr(fastex.compat, name) for name in fastex.compat.__all__}
    named |= {f"{name}.describe": kernel.py_func for name, kernel in KERNELS.items()}
    for owner in [*filter(inspect.isclass, named.values())]:
        seen = set()
        for home in reversed(owner.__mro__):  # An override has the docstring of what it overrides.
            for name, member in vars(home).items() if home.__module__.startswith("fastex") else ():
                is_public = not name.startswith("_") or name in ("__call__", "__getitem__")
                is_ours = inspect.isfunction(code_of(member)) and code_of(member).__module__.startswith(
                    "fastex"
                )
                if is_public and is_ours and name not in seen:
                    seen.add(name)
                    named[f"{home.__name__}.{name}"] = member
    return {name: thing for name, thing in named.items() if ":meta private:" not in (thing.__doc__ or "")}


PUBLIC = public_things()


def parameters_of(thing):
    takes_none = thing in (fx.Table, fx.FastexError, fx.FastexWarning)  # A user does not make these.
    return {} if takes_none else {k: v for k, v in inspect.signature(thing).parameters.items() if k != "self"}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_its_parameters_result_and_an_example(name):
    thing = PUBLIC[name]
    summary, *rest = re.split(r"^(\w+)\n-+\n", inspect.cleandoc(thing.__doc__ or ""), flags=re.MULTILINE)
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    assert summary
    assert ">>>" in sections.get("Examples", "")
    headings = re.findall(r"^\w.*", sections.get("Parameters", ""), re.MULTILINE)
    assert sorted(name for line in headings for name in line.split(", ")) == sorted(
        parameters_of(code_of(thing))
    )
    if inspect.isfunction(thing):
        assert ("Returns" in sections) == (thing.__annotations__["return"] is not None)


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_signature_has_no_any(name):
    thing = code_of(PUBLIC[name])
    for form in (inspect.isfunction(thing) and get_overloads(thing)) or [thing]:
        hints = [parameter.annotation for parameter in parameters_of(form).values()]
        if inspect.isfunction(form):
            hints.append(form.__annotations__["return"])
        assert not any(hint is Any or hint is inspect.Parameter.empty for hint in hints)


def test_a_type_checker_sees_every_lazy_name():
    nodes = ast.walk(ast.parse(Path(fx.__file__).read_text("utf-8")))
    assert {node.asname for node in nodes if isinstance(node, ast.alias) and node.asname} == {*dir(fx)}


def test_the_right_program_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    right.main()
    assert len(fx.load("a.h5")) == 2


def test_the_example_of_the_kernels_runs():
    """pytest finds no example in a function that another makes."""
    (example,) = doctest.DocTestFinder().find(KERNELS["lbp"].py_func, globs={"np": np, "fx": fx})
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
