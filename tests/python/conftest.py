from pathlib import Path

import pytest

from bwprobe import _executable

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def built_executable(monkeypatch, tmp_path):
    monkeypatch.setattr(_executable, "EXECUTABLE", ROOT / "build/bin/bwprobe")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def recorded():
    return lambda name: ROOT / f"tests/captures/{name}.bwprobe"
