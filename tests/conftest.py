import sys
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

_RULE = (
    "A test may skip only through the `shared_data` fixture, or a `skipif` mark whose reason names "
    "NUMBA_BOUNDSCHECK or the platform. For a missing package, install the `test` extra."
)
_EXCUSES = ("NUMBA_BOUNDSCHECK", "platform", "Linux", "macOS", "Windows", "POSIX")


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real image sets are not at ../shared/data")
    return SHARED_DATA


def _may_skip(item, reason):
    if "shared_data" in getattr(item, "fixturenames", ()) and "could not import" not in reason:
        return True
    if sys.platform != "linux":
        return "could not import" not in reason
    marked = any(mark.kwargs.get("reason", "\0") in reason for mark in item.iter_markers("skipif"))
    return marked and any(excuse in reason for excuse in _EXCUSES)


def _fail(report):
    report.outcome, report.longrepr = "failed", f"{report.longrepr[2]}\n{_RULE}"


class StraySkipsFail:
    """A skipped test proves nothing, and among thousands nobody sees it."""

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item):
        report = yield
        if report.skipped and not hasattr(report, "wasxfail") and not _may_skip(item, report.longrepr[2]):
            _fail(report)
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self):
        report = yield
        if report.skipped:
            _fail(report)
        return report


def pytest_configure(config):
    config.pluginmanager.register(StraySkipsFail())  # As a plugin, it covers the doctests too.
