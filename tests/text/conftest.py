import pytest


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes, exactly as given, to a file whose name gives no hint of its format."""

    def write(content, name="data"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
