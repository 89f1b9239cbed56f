"""What kernels are compiled for and with: the CPU, and the route through Numba."""

import os
import re

import numba
from llvmlite import binding
from numba import config

TRIED = ("0.61", "0.62", "0.63", "0.64", "0.65", "0.66", "0.67", "0.68")
"""The Numba releases with which `internals.py` has been run. Their bug-fix releases count too."""

_release = re.fullmatch(r"(\d+\.\d+)\.\d+", numba.__version__)

USES_INTERNALS = bool(_release and _release[1] in TRIED) and os.environ.get("FASTEX_PUBLIC_NUMBA") != "1"
"""False on the public route, which gives the same values but compiles and starts more slowly."""


def _cpu_features() -> str:
    if config.CPU_FEATURES is not None:
        return config.CPU_FEATURES
    try:
        features = binding.get_host_cpu_features()
    except RuntimeError:  # LLVM cannot tell on every system.
        return ""
    usable = (name for name, present in features.items() if present)
    return ",".join(f"+{name}" for name in sorted(usable) if config.ENABLE_AVX or not name.startswith("avx"))


CPU_NAME = config.CPU_NAME or binding.get_host_cpu_name()
CPU_FEATURES = _cpu_features()
