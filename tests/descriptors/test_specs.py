"""Spelling descriptors, refusing bad ones, and their documentation."""

import doctest
import tracemalloc

import numpy as np
import pytest

import fastex as fx
from fastex.descriptors import PRESETS, REGISTRY, parse, resolve
from tests.descriptors.draws import FAMILIES


def refusal(call, *arguments):
    with pytest.raises(fx.FastexError) as caught:
        call(*arguments)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("kind", REGISTRY)
def test_a_bare_name_in_any_case_means_the_defaults(kind):
    for text in (kind, kind.lower(), kind.upper(), f"{kind}()", f" {kind.lower()} "):
        assert parse(text) == REGISTRY[kind]()


@pytest.mark.parametrize(
    ("text", "spec"),
    [
        ("lbp(16, 2)", "LBP(points=16, radius=2)"),
        ("LBP(radius=2.0,points=16)", "LBP(points=16, radius=2)"),
        ("LBP(points=8, radius=1.0)", "LBP()"),
        ("LRS(distances=[1, 2, 3])", "LRS()"),
        ("GLCM(offsets=[[-1, 2]])", "GLCM(offsets=((-1, 2),))"),
    ],
)
def test_equal_descriptors_have_one_spelling(text, spec):
    assert repr(parse(text)) == spec


def test_numpy_numbers_are_spelled_as_plain_ones():
    assert repr(fx.LBP(points=np.int64(16), radius=np.float32(1.5))) == "LBP(points=16, radius=1.5)"


def test_presets():
    def kinds(preset):
        return {type(descriptor).__name__ for descriptor in PRESETS[preset]}

    assert kinds("trabelsi") == {"LBP", "VAR", "LBPVAR", "CDP", "CDSDP", "ICDSDP"}
    later = {"LTP", "CLBP", "MRELBP", "LETRIST", *FAMILIES}
    assert kinds("hafiane") == set(REGISTRY) - kinds("trabelsi") - later
    for preset, ndim in (("ibsi", 2), ("ibsi3d", 3)):
        assert kinds(preset) == {"GLCM", *FAMILIES}
        assert {(descriptor.ndim, descriptor.levels) for descriptor in PRESETS[preset]} == {(ndim, 32)}
    assert kinds("all") == set(REGISTRY)


def test_resolve_expands_presets_and_drops_repeats():
    assert resolve(None) == resolve("default") == PRESETS["default"]
    assert resolve("glcm") == resolve(fx.GLCM()) == (fx.GLCM(),)
    assert resolve(["lrs", "Trabelsi", fx.LBP(), "LRS()"]) == (fx.LRS(), *PRESETS["trabelsi"])


@pytest.mark.parametrize(
    ("text", "nearest"), [("glmc", "GLCM"), ("letrits()", "LETRIST"), ("Gabbor", "Gabor")]
)
def test_an_unknown_name_suggests_the_nearest(text, nearest):
    assert nearest in refusal(parse, text)


@pytest.mark.parametrize(
    "text",
    [
        *("", "42", "LBP(", "LBP(points=)", "LBP(points=8) LRS", "fx.LBP.codes()", "LBP()()", "LBP(\0)"),
        *(
            "LBP(points=2*4)",
            "LBP(points=eight)",
            "LBP(**{'points': 4, 1: 2})",
            "LBP(*8)",
            "LBP(points={[]})",
        ),
        *("LBP(8, 1, 'riu2', 4)", "LBP(8, points=8)", "LBP(points=8, points=4)", "LETRIST(3)"),
    ],
)
def test_a_malformed_spec_gets_one_clear_line(text):
    assert refusal(parse, text)


def test_an_unknown_parameter_is_named():
    assert "pionts" in refusal(parse, "LBP(pionts=8)")


def test_a_spec_is_never_evaluated(tmp_path):
    witness = tmp_path / "witness"
    refusal(parse, f"LBP(points=open({str(witness)!r}, 'w'))")
    assert not witness.exists()


RING = {"points": (3, 33, 10**9, 8.5, "8", None), "radius": (0.99, 64.5, -1, 1e300, np.nan, np.inf, "1")}
EVEN_RING = RING | {"points": (2, 7, 26), "threshold": (-1, 255.5, np.nan)}
FAMILY = {"levels": (1, 257, 10**9, 2.5), "ndim": (1, 4, 2.5, None)}
PAST_THE_LIMITS = dict.fromkeys(FAMILIES, FAMILY) | {
    "Autocovariance": {"max_radius": (0, 257, 10**9, 1.5)},
    "CDP": EVEN_RING,
    "CDSDP": EVEN_RING | {"invariant": ("no",)},
    "CLBP": RING,
    "GLCM": {
        **FAMILY,
        "distances": ((), (0,), (-1,), (1.5,), (1, 1), tuple(range(1, 18))),
        "offsets": (((1,),), ((1, 2, 3),), ((0.5, 1),), tuple((1, k) for k in range(65))),
        "measures": ((), ("contrats",), "harlick", ("asm", "asm")),
        "pool": ("max",),
        "first_level": (-1, 2, 0.5),
    },
    "GLRLM": FAMILY | {"pool": ("max", 1)},
    "Gabor": {
        "wavelengths": ((), (1.9,), (np.nan,), tuple(range(2, 19))),
        "orientations": (0, 17, 10**9),
        "size": (1, 16, 67, 10**9 + 1),
        "sigma_ratio": (0, -1, np.nan),
    },
    "ICDSDP": EVEN_RING,
    "LBP": RING | {"mapping": ("uniform?", 2)},
    "LBPVAR": RING | {"bins": (1, 257)},
    "LETRIST": {"shrink": (0, 1.25, 3, "2")},
    "LRS": {"distances": ((), (0,), (1.5,), (2, 2), (10**9,)), "tolerance": (-1, 256, 0.5)},
    "LTP": RING | {"threshold": (-1, 255.5, np.nan)},
    "LocalExtrema": {"threshold": (-1, 256, 0.5)},
    "LocalHistogram": {"window": (1, 257, 2.5)},
    "VAR": RING | {"bins": (1, 257, 10**9)},
}


@pytest.fixture
def little_memory():
    tracemalloc.start()
    yield
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20


@pytest.mark.parametrize(
    ("kind", "parameter"), [(kind, name) for kind, limits in PAST_THE_LIMITS.items() for name in limits]
)
def test_parameters_past_their_limits_are_refused_at_once(kind, parameter, little_memory):
    for value in PAST_THE_LIMITS[kind][parameter]:
        with pytest.raises(fx.FastexError, match=parameter.removesuffix("s")):
            pytest.fail(f"accepted {REGISTRY[kind](**{parameter: value}).full_spec}")


@pytest.mark.parametrize("mapping", ["ri", "none"])
@pytest.mark.parametrize("points", [17, 32])
def test_a_histogram_of_too_many_columns_is_refused(mapping, points):
    lbp = fx.LBP(points=points, mapping=mapping)
    assert "16" in refusal(lbp, np.zeros((9, 9), np.uint8))
    assert "16" in refusal(getattr, lbp, "names")


def test_codes_need_a_single_distance():
    assert "distance" in refusal(fx.LRS().codes, np.zeros((9, 9), np.uint8))


def test_a_mask_of_another_size_is_refused():
    assert "mask" in refusal(fx.LBP(), np.zeros((9, 9), np.uint8), np.ones((9, 8), bool))


@pytest.mark.parametrize("kind", REGISTRY)
def test_docstring_examples(kind):
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    for example in doctest.DocTestFinder().find(REGISTRY[kind], extraglobs={"fx": fx, "np": np}):
        runner.run(example)
    assert runner.tries, "every descriptor shows an example"
    assert not runner.failures
