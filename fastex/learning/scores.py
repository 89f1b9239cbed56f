"""How far from the rest a reference's own rows lie: the measure for what is unusual."""

import numpy as np

from fastex.learning.classifiers import make_search
from fastex.learning.fusing import LEAST_DISTANCE
from fastex.learning.samples import Samples
from fastex.learning.splits import at_most, class_sizes, folds

USUAL_SHARE = 0.95
_FOLDS = 5
_ROWS_PER_FOLD = 1000


def usual_distance(classifier: str, samples: Samples, threads: int | None) -> float:
    """The distance within which 95% of the samples find their nearest; NaN if no class has two rows.

    A new image had no part in the whitening, the class means or the scaling, and shares no pixels with a
    sample. So each sample is measured as if it were new, against a fit without its image's fold.
    """
    groups = _groups_to_hold_out(samples)
    distances = []
    for _, train, test in folds(samples.labels, groups, _FOLDS, seed=0):
        if len(test := test[np.isin(samples.labels[test], samples.labels[train])]):
            test = test[at_most(_ROWS_PER_FOLD, samples.labels[test], groups[test])]
            distances.append(make_search(classifier, samples.take(train), threads)(samples.values[test])[0])
    if not distances:
        return np.nan
    return max(float(np.quantile(np.concatenate(distances), USUAL_SHARE)), LEAST_DISTANCE)


def _groups_to_hold_out(samples: Samples) -> np.ndarray:
    """Whole images; but the only image of a class is cut into bands of consecutive rows."""
    order = np.argsort(samples.groups, kind="stable")
    start, stop = (np.searchsorted(samples.groups[order], samples.groups, side) for side in ("left", "right"))
    band = (np.argsort(order) - start) * _FOLDS // (stop - start)
    return samples.groups * _FOLDS + band * (class_sizes(samples.labels, samples.groups) == 1)
