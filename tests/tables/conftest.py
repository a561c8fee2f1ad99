import pytest

from evenfold.tables import read_table


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a file."""

    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


@pytest.fixture
def column(read):
    """Read cells as one column of a file, and return its values (None for a gap) and the notes."""

    def column(cells, separator=",", **options):
        rows = [f'{number}{separator}"{cell}"' for number, cell in enumerate(cells)]
        frame = read("\n".join([f"n{separator}x", *rows]), **options)
        values = frame["x"].astype(object).where(frame["x"].notna(), None)
        return values.tolist(), " ".join(frame.attrs["assumptions"])

    return column
