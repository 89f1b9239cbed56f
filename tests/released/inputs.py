"""The images from which the files beside this one were made. Never change them."""

import numpy as np
from PIL import Image

_ROWS, _COLUMNS = np.indices((48, 48))
DEEP = np.array([(_ROWS**2 * step + _COLUMNS**3 * 7) % 4096 for step in (3, 11, 29, 53)], np.uint16)
GREY = (DEEP >> 4).astype(np.uint8)


def save_folder(folder, stack):
    for number, image in enumerate(stack):
        path = folder / ("bark", "sand")[number // 2] / f"{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
