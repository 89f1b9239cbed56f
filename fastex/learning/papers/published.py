"""Published accuracies, and the data sets on which they were measured."""

from collections.abc import Mapping
from typing import NamedTuple

from fastex.learning.splits import Protocol

TC10, TC12, CURET = "Outex_TC_00010", "Outex_TC_00012", "CUReT"
GUO, HAFIANE, LIU, TRABELSI = "Guo 2010", "Hafiane", "Liu 2016", "Trabelsi"
EQUATION_9 = "CDSDP(points=8, radius=1, threshold=0, invariant=False)"
RULE = "A published figure counts as reproduced when ours is within 2 points of it, or 0.5 if it is above 99."


class Published(NamedTuple):
    """One figure, and the row and column of our tables that it belongs beside."""

    spec: str
    column: str
    accuracy: float
    source: str

    def is_reproduced_by(self, accuracy: float) -> bool:
        return abs(accuracy - self.accuracy) <= (0.5 if self.accuracy > 99 else 2)


def _figures(source: str, columns: tuple[str, ...], rows: Mapping[str, tuple[float, ...]]) -> list[Published]:
    return [
        Published(spec, column, accuracy, source)
        for spec, accuracies in rows.items()
        for column, accuracy in zip(columns, accuracies, strict=True)
    ]


# Trabelsi's Table 1: TC10, then TC12 under the lights t184 and horizon. Its second row is left out,
# being printed with the same name as the first.
_OUTEX = {
    "LBP()": (84.8, 65.3, 63.7),
    "VAR()": (50.8, 55.3, 53.7),
    "VAR(points=16)": (52.8, 59.1, 54.2),
    EQUATION_9: (84.8, 81.7, 80.1),
    "ICDSDP(points=16, radius=1)": (94.8, 84.7, 82.1),
}
_GUO = {
    "LBP()": (84.8,),
    "LBP(points=16, radius=2)": (89.4,),
    "LBP(points=24, radius=3)": (95.1,),
    "VAR()": (90.0,),
    "LBPVAR()": (96.6,),
    "LBPVAR(points=16, radius=2)": (97.8,),
    "LTP(points=16, radius=2)": (96.1,),
    "CLBP()": (96.6,),
    "CLBP(points=16, radius=2)": (98.7,),
    "CLBP(points=24, radius=3)": (98.9,),
}
# Trabelsi's Table 2.
_CURET = {
    "LBP()": (58.0,),
    "LBP(points=16)": (66.5,),
    "LBPVAR()": (68.1,),
    "LBPVAR(points=16)": (70.1,),
    "CDSDP(points=8, radius=1)": (70.8,),
    "CDSDP(radius=1)": (81.7,),
    "ICDSDP(points=8, radius=1)": (80.6,),
    "ICDSDP(points=16, radius=1)": (91.8,),
}
FIGURES = {
    TC10: [
        *_figures(TRABELSI, ("000",), {spec: row[:1] for spec, row in _OUTEX.items()}),
        *_figures(GUO, ("000",), _GUO),
        Published("MRELBP()", "000", 99.8, LIU),
        Published("LRS()", "40%", 99.99, HAFIANE),
    ],
    TC12: _figures(TRABELSI, ("000", "001"), {spec: row[1:] for spec, row in _OUTEX.items()}),
    CURET: _figures(TRABELSI, ("test",), _CURET),
}

# Classes, rows, and each split's name and sizes. A folder's name proves nothing.
_SHAPES = {
    (24, 4320, (("000", 480, 3840),)): TC10,
    (24, 9120, (("000", 480, 4320), ("001", 480, 4320))): TC12,
    (61, 5612, (("test", 1403, 4209),)): CURET,
}


def recognise(protocol: Protocol) -> str | None:
    """The data set that this is, whole and under its published split, if it is one with published figures."""
    classes = protocol.samples.classes
    splits = tuple((name, len(train), len(test)) for name, train, test in protocol.splits)
    suite = _SHAPES.get((len(classes), len(protocol.samples.labels), splits))
    return suite if suite == CURET or "canvas001" in classes else None
