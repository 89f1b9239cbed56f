"""New rows that are compared with those of 0.1.0 are quantised as those were."""

import pickle
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from numpy.testing import assert_allclose

import fastex as fx
from fastex.cli import main

# 0.1.0 made a transformer, a table and a feature file of these, with GLCM(levels=6) and the range (1, 7).
COLOUR = (np.arange(2 * 8 * 8 * 3).reshape(2, 8, 8, 3) ** 2 % 41 % 6 + 1).astype(np.uint16)
HERE = Path(__file__).parent


def test_a_pickled_transformer_and_table_give_their_old_values():
    transformer, table = pickle.loads((HERE / "0.1.0.pickle").read_bytes())
    assert "2 rows" in repr(table) and table.meta["source"].tolist() == ["0", "1"]
    assert_allclose(transformer.transform(COLOUR), table.values)
    assert not np.allclose(transformer.fit_transform(COLOUR), table.values)


def test_a_reference_finds_its_own_images_again(tmp_path):
    np.save(tmp_path / "new.npy", COLOUR)
    reference = HERE / "0.1.0-colour.h5"
    assert not np.allclose(
        fx.load(reference).values, fx.load(reference).descriptors[0](COLOUR, value_range=(1, 7))
    )
    result = CliRunner().invoke(main, ["predict", str(reference), str(tmp_path / "new.npy"), "--scores"])
    header, *lines = (line.split(",") for line in result.stdout.splitlines())
    assert [float(line[header.index("distance")]) for line in lines] == [0, 0]
