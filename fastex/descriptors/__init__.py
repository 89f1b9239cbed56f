"""The registry of descriptors. The CLI, store, transformer, tests and benchmarks all read it."""

from collections.abc import Iterable

from fastex.descriptors.autocovariance import Autocovariance
from fastex.descriptors.base import Descriptor
from fastex.descriptors.cdp import CDP, CDSDP, ICDSDP
from fastex.descriptors.clbp import CLBP
from fastex.descriptors.curvilinear import CurvilinearIntegral
from fastex.descriptors.gabor import Gabor
from fastex.descriptors.glcm import GLCM
from fastex.descriptors.gldzm import GLDZM
from fastex.descriptors.glrlm import GLRLM
from fastex.descriptors.glszm import GLSZM
from fastex.descriptors.lbp import LBP
from fastex.descriptors.letrist import LETRIST
from fastex.descriptors.local_extrema import LocalExtrema
from fastex.descriptors.local_histogram import LocalHistogram
from fastex.descriptors.lrs import LRS
from fastex.descriptors.ltp import LTP
from fastex.descriptors.mrelbp import MRELBP
from fastex.descriptors.ngldm import NGLDM
from fastex.descriptors.ngtdm import NGTDM
from fastex.descriptors.specs import parse_spec
from fastex.descriptors.var import LBPVAR, VAR
from fastex.errors import FastexError

_HAFIANE = GLCM(), LocalHistogram(), LocalExtrema(), CurvilinearIntegral(), Autocovariance(), Gabor(), LRS()
_TRABELSI = LBP(), VAR(), LBPVAR(), CDP(), CDSDP(), ICDSDP()
_FAMILIES = GLRLM, GLSZM, GLDZM, NGTDM, NGLDM


def _ibsi(ndim: int) -> tuple[Descriptor, ...]:
    glcm = GLCM(levels=32, measures="ibsi", pool="mean", first_level=1, ndim=ndim)
    return glcm, *(family(ndim=ndim) for family in _FAMILIES)


PRESETS: dict[str, tuple[Descriptor, ...]] = {
    "default": (LETRIST(), LETRIST(shrink=1.5), LETRIST(shrink=2), CLBP(), CLBP(points=16, radius=2)),
    "hafiane": _HAFIANE,
    "trabelsi": _TRABELSI,
    "ibsi": _ibsi(2),
    "ibsi3d": _ibsi(3),
    "all": (*_HAFIANE, *_TRABELSI, LTP(), CLBP(), MRELBP(), LETRIST(), *(family() for family in _FAMILIES)),
}
REGISTRY = {type(descriptor).__name__: type(descriptor) for descriptor in PRESETS["all"]}


def parse(text: str) -> Descriptor:
    """The descriptor for a spec such as "lbp" or "LBP(points=16, radius=2)"."""
    return parse_spec(text, REGISTRY, PRESETS)


def resolve(wanted: str | Descriptor | Iterable[str | Descriptor] | None) -> tuple[Descriptor, ...]:
    """Descriptors for any mix of specs, presets and descriptors, without repeats. None is "default"."""
    if wanted is None:
        wanted = "default"
    found: list[Descriptor] = []
    for item in wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]:
        if isinstance(item, str):
            found += PRESETS.get(item.strip().lower()) or [parse(item)]
        elif isinstance(item, Descriptor):
            found.append(item)
        else:
            raise FastexError(
                f"a descriptor is a spec such as 'lbp' or an object such as fastex.LBP(), not {item!r}"
            )
    if not found:
        raise FastexError("no descriptor was given; name one, such as 'lbp', or leave the argument out")
    for descriptor in found:
        _ = descriptor.names  # Refuses, before any work, one that has codes but no histogram.
    return tuple(dict.fromkeys(found))
