import numpy as np
import pytest

import fastex as fx


@pytest.fixture(scope="session", autouse=True)
def _names_in_examples(doctest_namespace):
    """Examples in docstrings take these imports for granted, as NumPy's do."""
    doctest_namespace.update(np=np, fx=fx)
