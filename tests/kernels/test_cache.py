"""The compile cache, tried on a copy of the package with two small modules added."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import fastex_kernels

CALLEE = """
from fastex_kernels.jit.helpers import helper

@helper
def answer():
    return {}
"""
CALLER = """
import numpy as np
from fastex_kernels.callee import answer
from fastex_kernels.jit.compiling import worker, writes

@worker(writes(np.int64))
def ask(slot, out):
    out[0] = answer()
"""
PROGRAM = """
import numpy as np, pathlib, fastex_kernels.jit.compiling
compiles, out = [], np.zeros(1, np.int64)
fastex_kernels.compile_listeners.append(lambda: compiles.append(1))
{}
from fastex_kernels.caller import ask
ask.call(0, out)
print(out[0], len(compiles))
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    copy = tmp_path / "fastex_kernels"
    shutil.copytree(Path(fastex_kernels.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "callee.py").write_text(CALLEE.format(1))
    (copy / "caller.py").write_text(CALLER)
    return copy


def answer_and_compiles(package, after_import="", **variables):
    done = subprocess.run(
        [sys.executable, "-B", "-c", PROGRAM.format(after_import)],
        cwd=package.parent,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return tuple(map(int, done.stdout.split()))


def test_code_is_reused_until_a_callee_in_another_file_changes(package):
    assert answer_and_compiles(package) == (1, 1)
    assert answer_and_compiles(package) == (1, 0)
    (package / "callee.py").write_text(CALLEE.format(2))
    assert answer_and_compiles(package) == (2, 1)
    assert len(list(package.glob("__pycache__/*.nbc"))) == 1


def test_an_edit_during_a_run_is_not_kept_as_the_old_code(package):
    edit = f"pathlib.Path('fastex_kernels/callee.py').write_text({CALLEE.format(2)!r})"
    assert answer_and_compiles(package, edit) == (2, 1)
    (package / "callee.py").write_text(CALLEE.format(1))
    assert answer_and_compiles(package) == (1, 1)


def test_damaged_files_are_compiled_again(package):
    answer_and_compiles(package)
    (path,) = package.glob("__pycache__/*.nbc")
    code = path.read_bytes()
    start = code.index(b"ELF" if sys.platform == "linux" else b"ask") + 64
    for damaged in (code[:start] + bytes(4096) + code[start + 4096 :], code[:100]):
        path.write_bytes(damaged)
        assert answer_and_compiles(package) == (1, 1)
    assert answer_and_compiles(package) == (1, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="this platform's cache folder is not set by variables")
def test_an_upgrade_under_zip_import_is_noticed(package, tmp_path):
    archive, elsewhere = tmp_path / "kernels.zip", tmp_path / "elsewhere" / "nothing"
    elsewhere.parent.mkdir()
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "home")) | {"PYTHONPATH": str(archive)}
    for answer, compiles in ((1, 1), (1, 0), (2, 1)):
        (package / "callee.py").write_text(CALLEE.format(answer))
        with zipfile.ZipFile(archive, "w") as zipped:
            for path in package.rglob("*.py"):
                zipped.write(path, path.relative_to(tmp_path))
        assert answer_and_compiles(elsewhere, **places) == (answer, compiles)


def test_a_release_of_numba_that_was_not_tried_takes_the_public_route(package):
    (package / "jit" / "internals.py").write_text("raise ImportError")
    target = package / "jit" / "target.py"
    target.write_text(target.read_text().replace("numba.__version__", "'0.999.0'"))
    assert answer_and_compiles(package) == (1, 1)
    assert answer_and_compiles(package) == (1, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="this platform's cache folder is not set by variables")
def test_no_folder_need_be_writable(package):
    blocked = package / "__pycache__"
    blocked.touch()  # A file in a folder's place stops even root.
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    assert answer_and_compiles(package, **places) == (1, 1)
    assert not list(package.parent.rglob("*.nbc"))
