import pytest
import yaml

from reconstruct import fetch
from reconstruct.downloads import isimip_jobs, web
from tests.downloads.services import serving


@pytest.fixture
def server(monkeypatch):
    """The local services. No default address is left for a test to reach."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("API_USGS_RETRIES", "0")
    monkeypatch.setattr(isimip_jobs, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(web, "BACKOFF_SECONDS", 0)
    with serving() as running:
        monkeypatch.setattr(web, "ADDRESSES", dict.fromkeys(web.ADDRESSES, f"{running.address}/unmirrored"))
        yield running


@pytest.fixture
def fetched(server, tmp_path):
    """Write a recipe with these keys and fetch it. Give the numbers of files downloaded, by source."""

    def write_and_fetch(dry_run=False, **keys):
        (tmp_path / "reconstruct.yaml").write_text(yaml.safe_dump({"name": "invented", **keys}), "utf-8")
        table = fetch(tmp_path, dry_run=dry_run, mirrors=server.mirrors)
        return table.groupby("source")["downloaded"].sum().to_dict()

    return write_and_fetch
