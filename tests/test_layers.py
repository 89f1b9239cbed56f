"""Imports run one way, as docs/architecture.md lays the layers out."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FILES = {
    ".".join(path.relative_to(base).with_suffix("").parts).removesuffix(".__init__"): path
    for base, package in ((ROOT, "fastex"), (ROOT / "kernels", "fastex_kernels"))
    for path in (base / package).rglob("*.py")
}


def imports(module):
    for node in ast.walk(ast.parse(FILES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in FILES else node.module for name in inner)


def test_a_layer_imports_only_those_above_it():
    table = (ROOT / "docs" / "architecture.md").read_text("utf-8").split("\n\n")[2]
    depths = {
        name: depth
        for depth, row in enumerate(table.splitlines())
        for name in re.findall(r"`(\w+)`", row.split("|")[1])
    }

    def depth(module):
        return depths[module.removeprefix("fastex.").partition(".")[0]]

    for module in FILES.keys() - {"fastex", "fastex.__main__"}:
        for imported in set(imports(module)) & FILES.keys():
            assert depth(imported) <= depth(module), f"{module} imports {imported}"


def test_there_are_no_cycles():
    graph = {module: set(imports(module)) & FILES.keys() for module in FILES}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(FILES)


def test_kernels_need_only_numpy_and_numba():
    packages = {
        name.partition(".")[0]
        for module in FILES
        if module.startswith("fastex_kernels")
        for name in imports(module)
    }
    assert packages - sys.stdlib_module_names == {"fastex_kernels", "llvmlite", "numba", "numpy"}


def test_one_module_holds_all_private_use_of_numba():
    public = {"numba", "numba.extending"}  # And `cgutils`, which is in Numba's guide to extending.
    for module in FILES.keys() - {"fastex_kernels.jit.internals"}:
        text = FILES[module].read_text("utf-8").replace("numba.core import cgutils\n", "numba import\n")
        used = set(re.findall(r"^ *(?:from|import) (numba\b[\w.]*)", text, re.MULTILINE))
        assert used <= public, module


def test_a_descriptor_loads_neither_scikit_learn_nor_an_extra():
    code = "import sys, fastex; fastex.LBP(); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "numba" in loaded
    assert not loaded & {"sklearn", "matplotlib", "pandas", "dask", "tifffile", "h5py"}
