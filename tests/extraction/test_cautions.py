import numpy as np
import pytest

import fastex as fx
from tests.files import noise

pytestmark = pytest.mark.filterwarnings("error")

TWELVE_BIT = noise(3, 64, 64) * np.uint16(16)
CELL = np.pad(np.ones((20, 20), np.uint8), 22)


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        (TWELVE_BIT * 4, {"value_range": (0, 4095)}, r"about 7\d% of the pixels lie outside"),
        (np.where(CELL, 9000, TWELVE_BIT), {"value_range": (0, 4095), "regions": CELL}, "about 100%"),
        (TWELVE_BIT / 65535, {}, "greys 0 to 15"),
        (noise(64, 64, 3) / 255, {"value_range": (0, 4095), "channels": "each"}, "greys 0 to 0"),
        (noise(3, 64, 64), {"regions": [CELL, 0 * CELL, CELL]}, "no rows for 1 image"),
        (noise(3, 64, 64), {"regions": 255 * CELL}, "binary mask"),
    ],
)
def test_unsuitable_settings_are_warned_of(images, options, message):
    with pytest.warns(fx.FastexWarning, match=message) as caught:
        fx.extract(images, "lbp", **options)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("images", "options"),
    [
        (TWELVE_BIT, {"value_range": (0, 4095)}),
        (np.where(CELL, TWELVE_BIT, 9000), {"value_range": (0, 4095), "masks": CELL}),
        (np.where(CELL, TWELVE_BIT, 9000), {"value_range": (0, 4095), "regions": CELL}),
        (noise(3, 64, 64) // 64, {}),
        ((noise(3, 64, 64) > 99) * 1.0, {}),
    ],
)
def test_suitable_settings_are_not(images, options):
    assert len(fx.extract(images, "lbp", **options)) == 3
