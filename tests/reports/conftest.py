import pytest

from lemmacheck.reporting import publishing


@pytest.fixture(autouse=True)
def _use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def skip_lessons(monkeypatch):
    """Lessons take most of a small report's time."""
    monkeypatch.setattr(publishing, "build_lessons", lambda *arguments: [])
