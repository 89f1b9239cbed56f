"""The consensus values of the Image Biomarker Standardisation Initiative (CC BY 4.0)."""

import csv
import dataclasses

import nibabel
import numpy as np
import pytest

import fastex as fx
from fastex.descriptors import PRESETS
from tests import reference

# Its digital phantom: four slices side by side, with a dot outside the mask.
PHANTOM = """
    14411  14411  144..  144..
    14611  11611  11111  11111
    41641  .1311  11.11  11111
    44641  44611  11611  11611
"""
FAMILIES = {
    "Co-occurrence matrix": "GLCM",
    "Run length matrix": "GLRLM",
    "Size zone matrix": "GLSZM",
    "Distance zone matrix": "GLDZM",
    "Neighbourhood grey tone difference matrix": "NGTDM",
    "Neighbouring grey level dependence matrix": "NGLDM",
}
# To three figures, in the standard's order.
CONSENSUS = {
    "Co-occurrence matrix (2D, averaged)": """
        0.519 2.14 2.69 2.05 1.42 2.9 1.4 4.28 5.47 1.6 0.368 5.28 1.42 0.678 0.851 0.619 0.899 0.0567
        -0.0121 5.09 5.47 7 79.1 -0.155 0.487""",
    "Co-occurrence matrix (2D, slice-merged)": """
        0.512 2.14 2.71 2.24 1.4 3.06 1.49 4.29 5.66 1.79 0.352 5.19 1.4 0.683 0.854 0.625 0.901 0.0553
        0.0173 5.14 5.66 6.98 80.4 -0.0341 0.263""",
    "Co-occurrence matrix (3D, averaged)": """
        0.503 2.14 3.1 2.4 1.43 3.06 1.56 4.29 7.07 1.92 0.303 5.32 1.43 0.677 0.851 0.618 0.898 0.0604
        0.157 5.06 7.07 16.6 145 -0.157 0.52""",
    "Co-occurrence matrix (3D, merged)": """
        0.509 2.15 3.13 2.57 1.38 3.21 1.64 4.3 7.41 2.11 0.291 5.12 1.38 0.688 0.856 0.631 0.902 0.0574
        0.183 5.19 7.41 17.4 147 -0.0288 0.269""",
    "Run length matrix (2D, averaged)": """
        0.641 3.78 0.604 9.82 0.294 8.57 3.14 17.4 5.2 0.46 6.12 0.492 0.627 3.35 0.761 2.17""",
    "Run length matrix (2D, slice-merged)": """
        0.661 3.51 0.609 9.74 0.311 8.67 2.92 16.1 20.5 0.456 21.6 0.441 0.627 3.37 0.778 2.57""",
    "Run length matrix (3D, averaged)": """
        0.705 3.06 0.603 9.7 0.352 8.54 2.39 17.6 21.8 0.43 26.9 0.513 0.68 3.46 0.574 2.43""",
    "Run length matrix (3D, merged)": """
        0.729 2.76 0.607 9.64 0.372 8.67 2.16 15.6 281 0.43 328 0.501 0.68 3.48 0.598 2.62""",
    "Size zone matrix (2D)": """
        0.363 43.9 0.371 16.4 0.0259 10.3 40.4 113 1.41 0.323 1.49 0.333 0.24 3.97 21 1.93""",
    "Size zone matrix (3D)": """
        0.255 550 0.253 15.6 0.0256 2.76 503 1490 1.4 0.28 1 0.2 0.0676 2.64 331 2.32""",
    "Distance zone matrix (2D)": """
        0.946 1.21 0.371 16.4 0.367 15.2 0.386 21.3 1.41 0.323 3.79 0.898 0.24 3.97 0.051 1.73""",
    "Distance zone matrix (3D)": """
        1 1 0.253 15.6 0.253 15.6 0.253 15.6 1.4 0.28 5 1 0.0676 2.64 0 1.92""",
    "Neighbourhood grey tone difference matrix (2D)": """
        0.121 0.925 2.99 10.4 2.88""",
    "Neighbourhood grey tone difference matrix (3D)": """
        0.0296 0.584 6.54 13.5 0.763""",
    "Neighbouring grey level dependence matrix (2D)": """
        0.158 19.2 0.702 7.49 0.0473 3.06 17.6 49.5 10.2 0.562 3.96 0.212 1 2.7 2.73 2.71 0.17""",
    "Neighbouring grey level dependence matrix (3D)": """
        0.045 109 0.693 7.66 0.00963 0.736 102 235 37.9 0.512 4.86 0.0657 1 3.05 22.1 4.4 0.0533""",
}


def descriptor_for(table, levels):
    family, _, method = table.partition(" (")
    preset = PRESETS["ibsi3d" if "3D" in method else "ibsi"]
    (descriptor,) = (one for one in preset if type(one).__name__ == FAMILIES[family])
    return dataclasses.replace(
        descriptor, levels=levels, **({"pool": "merged"} if "merged" in method else {})
    )


def as_listed(descriptor, rows):
    """The mean over slices. The standard lists two of GLCM's measures twice, under other names."""
    values = np.atleast_2d(rows).mean(axis=0).tolist()
    if isinstance(descriptor, fx.GLCM):
        named = dict(zip(descriptor.names, values, strict=True))
        values.insert(12, named["d1_dissimilarity"])
        values.insert(20, named["d1_sum_variance"])
    return values


@pytest.mark.parametrize("table", CONSENSUS)
@pytest.mark.parametrize("judged", ["kernels", "reference"])
def test_the_digital_phantom(table, judged):
    digits = [[list(row) for row in line.replace(".", "0").split()] for line in PHANTOM.strip().splitlines()]
    volume, descriptor = np.array(digits).astype(int).swapaxes(0, 1), descriptor_for(table, 6)
    if judged == "kernels":
        rows = descriptor(volume, volume > 0, value_range=(1, 7), channel_axis=None)
    else:
        kind, parameters = type(descriptor).__name__, dataclasses.asdict(descriptor)
        parts = [volume] if descriptor.ndim == 3 else volume
        rows = [reference.describe(kind, (part - 0.5) * 256 / 6, part > 0, **parameters) for part in parts]
    found = [float(f"{value:.3g}") for value in as_listed(descriptor, rows)]
    assert found == [float(value) for value in CONSENSUS[table].split()]


# Distance zones measure to the edge of a second mask there, from before voxels were left out by value.
@pytest.mark.parametrize("table", [table for table in CONSENSUS if "2D" in table and "Distance" not in table])
def test_the_lung_ct_in_configuration_a(table, shared_data):
    folder = shared_data / "ibsi" / "ct"
    scan, tumour = (nibabel.load(folder / name).get_fdata().T for name in ("phantom.nii.gz", "mask.nii.gz"))
    inside = (tumour > 0) & (scan >= -500) & (scan <= 400)
    used, descriptor = inside.any(axis=(1, 2)), descriptor_for(table, 36)
    found = as_listed(descriptor, descriptor(scan[used], inside[used], value_range=(-500, 400)))
    lines = (folder / "reference_config_A.csv").read_text("utf-8-sig").splitlines()
    for value, row in zip(
        found, (row for row in csv.DictReader(lines) if row["family"] == table), strict=True
    ):
        assert abs(value - float(row["reference value"])) <= float(row["tolerance"]), row["feature"]
