import pytest


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    """An empty working directory, so that saved counterexamples stay out of the checkout."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
