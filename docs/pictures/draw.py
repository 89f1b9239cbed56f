"""Redraw the manual's pictures, by running the pages that show them. The tests run pages in the same way."""

import contextlib
import io
import re
import shlex
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

from fastex.cli import main

PICTURES = Path(__file__).resolve().parent
ILLUSTRATED = [PICTURES.parent / "seeing.md", *sorted(PICTURES.parent.glob("walkthroughs/*.md"))]


def blocks_of(page: Path) -> list[tuple[str, str]]:
    """The language and text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def follow(page: Path) -> list[tuple[str, str]]:
    """Run a page's Python and commands in the current folder.

    Returns each `text` block, beside what the block before it really printed.
    """
    plt.switch_backend("agg")
    names, printed, outputs = {"__name__": "example"}, io.StringIO(), []
    for language, text in blocks_of(page):
        if language == "text":
            outputs.append((text, printed.getvalue()))
        with contextlib.redirect_stdout(printed := io.StringIO()):
            if language == "python":
                exec(compile(text, page.name, "exec"), names)
            for line in text.splitlines() if language == "sh" else ():
                program, *arguments = shlex.split(line)
                if program != "fastex" or main(arguments, standalone_mode=False):
                    raise RuntimeError(f"{page.name}: failed to run {line}")
    plt.close("all")
    return outputs


def pictures_of(page: Path) -> list[str]:
    return re.findall(r"!\[.*?\]\(.*?pictures/(.*?)\)", page.read_text("utf-8"))


if __name__ == "__main__":
    for page in ILLUSTRATED:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for shown, real in follow(page):
                if shown != real:
                    print(f"{page.name} should show:\n{real}")
            for name in pictures_of(page):
                with Image.open(name) as picture:  # A palette makes it a third of the size.
                    small = picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
                small.save(PICTURES / name, optimize=True)
