"""NIfTI and NRRD, through their field's libraries. The first axis stored is x, the second y, the third z."""

import gzip
from typing import IO, Any

import numpy as np

from fastex.errors import FastexError, import_extra
from fastex.inputs.formats.decoder import Geometry, Purpose
from fastex.inputs.formats.stack import Stack

_MILLIMETRES = {
    "meter": 1e3,
    "m": 1e3,
    "cm": 10,
    "micron": 1e-3,
    "microns": 1e-3,
    "um": 1e-3,
    "µm": 1e-3,
    "nm": 1e-6,
}
_TO_RAS = {
    **dict.fromkeys(("right-anterior-superior", "ras"), (1, 1, 1)),
    **dict.fromkeys(("left-anterior-superior", "las"), (-1, 1, 1)),
    **dict.fromkeys(("left-posterior-superior", "lps"), (-1, -1, 1)),
}


def open_nifti(stream: IO[bytes], path: str, purpose: Purpose) -> Stack:
    nibabel = import_extra("nibabel", "volumes")
    is_gzipped = stream.read(2) == b"\x1f\x8b"
    stream.seek(0)
    content: Any = gzip.GzipFile(fileobj=stream, mode="rb") if is_gzipped else stream
    start = content.read(540)
    if start[344:348] != b"n+1\0" and start[4:8] != b"n+2\0":
        raise FastexError("damaged, or not a NIfTI image")
    kind = nibabel.Nifti1Image if start[344:348] == b"n+1\0" else nibabel.Nifti2Image
    content.seek(0)
    image = kind.from_file_map({"image": nibabel.FileHolder(fileobj=content)}, mmap=False)
    header, proxy, dtype = image.header, image.dataobj, image.get_data_dtype()
    shape = (*image.shape, 1, 1)[: max(3, len(image.shape))]
    axes = "XYZTCQR"[: len(shape)]
    if dtype.names:
        axes, shape = axes + "S", (*shape, len(dtype.names))

    def load() -> np.ndarray:
        array = proxy.get_unscaled()
        content.read()  # gzip compares its checksum only at the end.
        return (np.stack([array[name] for name in dtype.names], -1) if dtype.names else array).reshape(shape)

    scale = {1: 1e3, 3: 1e-3}.get(int(header["xyzt_units"]) % 8, 1)
    if header["sform_code"] or header["qform_code"]:
        geometry = _placed(image.affine[:3, :3].T * scale, image.affine[:3, 3] * scale)
    else:
        geometry = _spaced(header["pixdim"][1:4] * scale)
    return Stack(
        axes,
        shape,
        np.dtype("u1") if dtype.names else dtype,
        load,
        stream,
        is_colour=bool(dtype.names),
        geometry=geometry,
        scaling=(1, 0) if dtype.names else (float(proxy.slope), float(proxy.inter)),
    )


def open_nrrd(stream: IO[bytes], path: str, purpose: Purpose) -> Stack:
    nrrd = import_extra("nrrd", "volumes", "pynrrd")
    with open(path, "rb") as file:  # NumPy reads raw values only from a real file.
        header = nrrd.read_header(file)
        if "data file" in header or "datafile" in header:
            raise FastexError("its values are in another file: save it as a single .nrrd file")
        array = nrrd.read_data(header, file, path)
    kinds = [str(kind).lower() for kind in header.get("kinds", ["domain"] * array.ndim)]
    directions = header.get("space directions")
    spatial = [at for at, kind in enumerate(kinds) if kind in ("domain", "space", "???", "none")]
    if directions is not None:
        spatial = [at for at in spatial if directions[at] is not None and not np.isnan(directions[at]).any()]
    if len(spatial) < 2 or array.ndim - len(spatial[:3]) > 2:
        raise FastexError(f"its axes ({', '.join(kinds)}) are not those of an image or a volume")
    letters = dict(zip(spatial, "XYZT", strict=False))
    for at, kind in enumerate(kinds):
        if at not in letters:
            letter = "S" if kind in ("rgb-color", "rgba-color") else "T" if kind == "time" else "C"
            letters[at] = "Q" if letter in letters.values() else letter
    axes = "".join(letters[at] for at in range(array.ndim))
    geometry = _nrrd_geometry(header, spatial[:3]) if len(spatial) > 2 else None
    return Stack(
        axes, array.shape, array.dtype, lambda: array, stream, is_colour="S" in axes, geometry=geometry
    )


def _nrrd_geometry(header: dict[str, Any], spatial: list[int]) -> Geometry | None:
    if "space directions" not in header:
        return _spaced(np.asarray(header["spacings"])[spatial]) if "spacings" in header else None
    scale = _MILLIMETRES.get(header.get("space units", ["mm"])[0], 1)
    steps = np.array([header["space directions"][at][:3] for at in spatial]) * scale
    signs = _TO_RAS.get(header.get("space", "").lower().removesuffix("-time").removesuffix("t"))
    if signs is None:
        return _spaced(np.linalg.norm(steps, axis=1))
    return _placed(steps * signs, np.asarray(header.get("space origin", (0, 0, 0)))[:3] * scale * signs)


def _spaced(steps: np.ndarray) -> Geometry | None:
    """From the lengths of a step in x, y and z."""
    x, y, z = np.abs(steps).tolist()
    return Geometry((z, y, x)) if 0 < x * y * z < np.inf else None


def _placed(steps: np.ndarray, origin: np.ndarray) -> Geometry | None:
    """From the RAS vectors of a step in x, y and z, and the first voxel's position."""
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = steps[::-1].T, origin
    geometry = _spaced(np.linalg.norm(steps, axis=1))
    return geometry and geometry._replace(affine=affine)
