import pytest

from tests.storing.watch import Watch


@pytest.fixture
def watch(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return Watch(monkeypatch)
