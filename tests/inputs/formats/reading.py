"""Read a file through its decoder, and check on the way that its properties are true."""

import numpy as np
import rasterio

from fastex.inputs.formats import open_image


def properties(path, purpose="image"):
    with open_image(path, purpose) as file:
        return file.properties


def planes(path, purpose="image"):
    with open_image(path, purpose) as file:
        stated = file.properties
        found = [file.read(number) for number in range(len(stated.places))]
    first = found[0]
    assert first.values.shape == (len(stated.samples), *stated.shape)
    assert (first.values.dtype, first.is_colour) == (stated.dtype, stated.is_colour)
    return found


def plane(path, purpose="image"):
    (only,) = planes(path, purpose)
    return only


def pixels(path, purpose="image"):
    """(H, W) or (H, W, samples), of a file in which all is valid."""
    values, valid, _ = plane(path, purpose)
    assert valid is None
    return values[0] if len(values) == 1 else values.transpose(1, 2, 0)


def stack(path, purpose="image"):
    return np.concatenate([found.values for found in planes(path, purpose)])


def numbers(dtype, *shape):
    """Noise that uses all of the type's bits."""
    random, dtype = np.random.default_rng(0), np.dtype(dtype)
    if dtype.kind == "f":
        return random.random(shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def geotiff(path, bands, **options):
    """Open a GeoTIFF that holds these (bands, H, W), for more to be written. A shape leaves it empty."""
    count, height, width = getattr(bands, "shape", bands)
    options = {"dtype": getattr(bands, "dtype", "uint8"), "crs": "EPSG:32633", **options}
    transform = rasterio.Affine(10, 0, 500_000, 0, -10, 4_000_000)
    file = rasterio.open(path, "w", "GTiff", width, height, count, transform=transform, **options)
    if isinstance(bands, np.ndarray):
        file.write(bands)
    return file
