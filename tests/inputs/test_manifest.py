"""What a manifest's columns mean."""

import os

import numpy as np
import pytest

import fastex as fx
from fastex.inputs.sources.manifest import list_manifest
from tests.files import noise, save


@pytest.fixture
def listed(tmp_path):
    def read(text):
        (tmp_path / "m.csv").write_bytes(text.encode())
        return list_manifest(str(tmp_path / "m.csv"))

    return read


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("title", ["", "Path: plates\n\n"])
def test_channel_files_regions_and_text(listed, tmp_path, separator, title):
    header = "Well, Path: DNA ,path:H2AX,Regions\n"
    text = title + header + "007,a/d.tif,a\\h.tif,a/n.png\n,,,\n" + header + "1-2,d.tif,h.tif\n"
    listing = listed(text.replace(",", separator))

    def paths(*names):
        return [os.path.join(tmp_path, name) for name in names]

    assert listing.names == ["a/d.tif", "d.tif"] and listing.meta == {"Well": ["007", "1-2"]}
    assert listing.channels == {"DNA": paths("a/d.tif", "d.tif"), "H2AX": paths("a/h.tif", "h.tif")}
    assert listing.regions == [*paths("a/n.png"), None]


def test_one_named_channel(listed):
    listing = listed("Path: plates\npath:DNA;well\nd.tif;A01\n")
    assert list(listing.channels) == ["DNA"] and listing.meta == {"well": ["A01"]}


def test_no_column_is_lost_to_its_name(listed):
    titles = 'path,id,time,Time,,mg/l,mg_l,note,note,note_2,manifest_id,.,"dose\n(nM)",region,regions,'
    listing = listed(titles + "\na.png," + ",".join(map(str, range(14))) + ",\n")
    names = ["manifest_id_2", "manifest_time", "Time", "column_5", "mg_l_2", "mg_l", "note", "note_3"]
    names += ["note_2", "manifest_id", "column_12", "dose (nM)", "manifest_region", "regions"]
    assert listing.meta == {name: [str(number)] for number, name in enumerate(names)}
    assert listing.regions is None


def test_a_note_may_run_over_lines_and_a_footer_is_no_item(listed):
    assert listed('path,note\na.png,"two\nlines"\n,Total: 1').meta == {"note": ["two\nlines"]}


@pytest.mark.parametrize(("title", "name"), [("path:DNA", "path:DNA"), ("region", "manifest_region")])
def test_files_that_are_only_text_get_a_warning(listed, title, name):
    with pytest.warns(fx.FastexWarning, match="only text"):
        listing = listed(f"path,{title}\na.png,b.png\n")
    assert listing.meta == {name: ["b.png"]} and not listing.channels and not listing.regions


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path:DNA,path: DNA\na.png,b.png\n", "two 'path:DNA' columns"),
        ("path,regions,regions\na.png,b.png,c.png\n", "two 'regions' columns"),
        ("title\npath:DNA,path:H2AX\na.png,\n", "line 3: the path of H2AX is empty"),
        ('path,note\na.png,x\nb.png,"5 inch\nc.png,y\n', "line 3: a quote is not closed"),
        ('"note,path\na,b.png\n', "no header row"),
    ],
)
def test_faults_are_named(listed, text, message):
    with pytest.raises(fx.FastexError, match=message):
        listed(text)


def test_a_row_for_each_region_with_its_channels_and_well(tmp_path):
    images, labels = noise(2, 12, 24), np.repeat([[1] * 12 + [2] * 12], 12, axis=0).astype(np.uint8)
    for name, pixels in zip(("d.png", "h.png", "n.png"), (*images, labels), strict=True):
        save(tmp_path / name, pixels)
    (tmp_path / "m.csv").write_text("path:DNA,path:H2AX,regions,well,region\nd.png,h.png,n.png,E01,north\n")
    table = fx.extract(tmp_path / "m.csv", "lbp", out=tmp_path / "f.h5")
    assert table.meta["region"].tolist() == [1, 2] and table.meta["well"].tolist() == ["E01"] * 2
    assert table.meta["manifest_region"].tolist() == ["north"] * 2
    expected = [np.hstack([fx.LBP()(image, labels == label) for image in images]) for label in (1, 2)]
    assert np.array_equal(table.values, expected)


@pytest.mark.parametrize("other", ["BARK", "bark.", "ｂａｒｋ"])
def test_labels_that_look_alike_are_kept_with_a_warning(listed, other):
    with pytest.warns(fx.FastexWarning, match="two classes"):
        assert listed(f"path,label\na.png,bark\nb.png,{other}\n").labels == ["bark", other]
