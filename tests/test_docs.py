"""The manual's examples run and print what it says, and its links lead somewhere."""

import re
from pathlib import Path

import numpy as np
import pytest

from docs.pictures.draw import ILLUSTRATED, PICTURES, blocks_of, follow, pictures_of
from fastex.descriptors import PRESETS
from tests.files import save

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDES = [page for page in PAGES if page not in ILLUSTRATED]
EXAMPLES = {page: [text for language, text in blocks_of(page) if language == "python"] for page in GUIDES}


def save_stripes(folder, period, count, rng):
    for index in range(count):
        pixels = 128 + 80 * np.sin(np.arange(64) * 2 * np.pi / period) + rng.normal(0, 10, (64, 64))
        save(folder / f"{index}.png", pixels.clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize("page", [page for page in GUIDES if EXAMPLES[page]], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    for name, period in {"fine": 3, "medium": 7, "coarse": 16}.items():
        save_stripes(tmp_path / "photos" / name, period, 12, rng)
    save_stripes(tmp_path / "new_photos", 7, 3, rng)
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(EXAMPLES[page]), page.name, "exec"), {"__name__": "example"})


@pytest.mark.filterwarnings("error::fastex.FastexWarning")
@pytest.mark.parametrize("page", ILLUSTRATED, ids=lambda page: page.name)
def test_an_illustrated_page_prints_and_draws_what_it_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for shown, real in follow(page):
        assert real == shown
    assert "Warning" not in capsys.readouterr().err
    assert pictures_of(page)
    for name in pictures_of(page):
        assert (tmp_path / name).exists()
        assert (PICTURES / name).stat().st_size < 160_000


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


@pytest.mark.parametrize("descriptor", PRESETS["all"], ids=repr)
def test_the_guide_has_each_descriptor_with_its_size_and_columns(descriptor):
    rows, columns = descriptor.min_size
    row = rf"\| `{type(descriptor).__name__}` \|.*\| {rows}×{columns} \| {len(descriptor.names)} \|"
    assert re.search(row, (ROOT / "docs" / "choosing.md").read_text("utf-8"))
