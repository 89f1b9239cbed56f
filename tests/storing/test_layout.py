"""What rows say of themselves reaches the table, and lasts through a journal and an update."""

import pickle

import numpy as np
import pytest

import fastex as fx
from fastex.inputs.sources.source import Catalogue, encode
from fastex.storing.layout import assemble
from fastex.storing.output import open_output
from fastex.storing.rows import ROW, Columns, Header, Rows, type_code
from fastex.storing.stores import MemoryStore

LBP, GLCM = fx.LBP(4), fx.GLCM(measures=["mean"], offsets=[(0, 1)])
SETTINGS = {
    "value_range": {"a:b": (0.0, 9.0), "H2AX": "each"},
    "channels": ["a:b", "H2AX"],
    "nodata": 0,
    "tile": (4, 4),
    "regions": False,
}
COLUMNS = [
    Columns(repr(d), d.full_spec, d.definition, tuple(f"{c}:{n}" for c in ("a:b", "H2AX") for n in d.names))
    for d in (LBP, GLCM)
]
REQUEST = {"descriptors": [(c.full_spec, c.definition) for c in COLUMNS], "nodata": float("nan")}
HEADER = Header(COLUMNS, SETTINGS, "plate.csv", REQUEST)
NAMES = encode(["pages", "planes", "plain#page=1", "bad"])
TEXTS = {
    "well": ["E01", "007", "é", ""],
    "manifest_time": ["1 h"] * 4,
    "µg_ml": ["1"] * 4,
    "manifest_region": ["north"] * 4,
}
CATALOGUE = Catalogue(NAMES, NAMES, meta={name: encode(cells) for name, cells in TEXTS.items()})
BYTE, WORD = type_code(np.dtype("u1")), type_code(np.dtype("u2"))


def rows(item, count, reasons=(), cautions=(), **fields):
    index = np.zeros(count, ROW)
    absent = dict.fromkeys(("page", "channel", "z", "time", "front"), -1)
    for key, value in (absent | {"item": item, "stamp": 100 - item} | fields).items():
        index[key] = value
    values = [np.full((count, len(each.names)), np.nan if reasons else item) for each in COLUMNS]
    return Rows(index, values, list(reasons), 1, list(cautions))


PARTS = [
    rows(1, 2, cautions=["unused", "dim"], z=[0, 10], time=3, caution=2, type=WORD, area=20, unseen=4),
    rows(3, 1, ["broken"], failed=1),
    rows(0, 2, cautions=["hot"], page=[0, 1], channel=[0, 1], caution=[0, 1], type=BYTE, area=16),
    rows(2, 1, type=BYTE, area=28, unseen=12),
]


@pytest.fixture(params=["memory", "journal", "update"])
def table(request, tmp_path):
    if request.param == "memory":
        assemble(store := MemoryStore(), HEADER, CATALOGUE, 4, lambda _: PARTS)
        return fx.Table(store)
    path = str(tmp_path / "f.h5")
    with open_output(path, REQUEST, False) as output:
        output.begin(4, 0)
        for part in PARTS:
            output.append(part)
        if request.param == "update":
            output.publish(HEADER, CATALOGUE, 4)
    with open_output(path, REQUEST, False) as output:
        assert output.unfinished(HEADER, 100 - np.arange(4))[1].tolist() == [3]
        output.begin(4, 3)
        output.append(PARTS[1])
        output.publish(HEADER, CATALOGUE, 4)
    return fx.load(path)


def test_ids_and_meta(table):
    names = ["pages#page=0", "pages#page=1", "planes#z=0#time=3", "planes#z=10#time=3", "plain#page=1"]
    assert table.ids.tolist() == [*(f"{name}#top=0#left=0" for name in names), "bad"]
    meta = {key: cells.tolist() for key, cells in table.meta.items()}
    assert " ".join(meta) == "source page channel z time top left well manifest_time µg_ml manifest_region"
    assert (meta["channel"], meta["z"]) == ([0, 1, -1, -1, -1, -1], [-1, -1, 0, 10, -1, -1])
    assert meta["well"] == ["E01", "E01", "007", "007", "é", ""] and meta["manifest_region"] == ["north"] * 6
    assert table.to_pandas()["well"].tolist() == meta["well"]


def test_cautions_types_and_unseen_pixels(table):
    assert table.cautions == dict(zip(table.ids[1:4], ["hot", "dim", "dim"], strict=True))
    assert len(table.cautions) == 3 and table.cautions[table.ids[2]] == "dim"
    assert list(table.cautions) == table.ids[1:4].tolist() and set(table.cautions.values()) == {"hot", "dim"}
    assert table.types == ("uint16", "uint8") and table.unseen == 0.2
    facts = table.facts()
    assert facts["cautions"] == "3 rows, such as pages#page=1#top=0#left=0: hot"
    assert facts["types"] == "uint16, uint8" and facts["unseen"].startswith("20% ")


def test_blocks_and_settings(table):
    assert pickle.loads(pickle.dumps(table.blocks)) == (
        (repr(LBP), "a:b", slice(0, 6), True),
        (repr(LBP), "H2AX", slice(6, 12), True),
        (repr(GLCM), "a:b", slice(12, 13), False),
        (repr(GLCM), "H2AX", slice(13, 14), False),
    )
    assert table.settings == SETTINGS and "nodata=0" in table.facts()["settings"]
