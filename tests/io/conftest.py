import pytest

from reconstruct.core.source import Source
from reconstruct.io.tables import read_series


@pytest.fixture(scope="session")
def read_text(tmp_path_factory):
    """Save some text, and read one basin's series from it, or a dict of them for a list of ids."""
    folder = tmp_path_factory.mktemp("tables")

    def read(text, ids="A", *, name="flow.csv", quantity="discharge", findings=None, **settings):
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        source = Source(file=str(folder / name), **settings)
        if isinstance(ids, list):
            return read_series(source, ids, quantity=quantity, findings=findings)
        return read_series(source, [ids], quantity=quantity, findings=findings)[ids]

    return read


@pytest.fixture(scope="session")
def periods():
    """List a series as (first day, days, value)."""

    def listed(series):
        found = series.observations
        return list(zip(found.start.astype(str), found.days.tolist(), found.value.tolist(), strict=True))

    return listed
