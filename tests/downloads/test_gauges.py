"""The four agencies' records, from the local services."""

import pandas as pd
import pytest

from reconstruct import load_recipe
from reconstruct.core.errors import InputError
from reconstruct.downloads import web
from reconstruct.downloads.fetching import Fetching
from reconstruct.downloads.records import fetch_records, note_unread
from reconstruct.downloads.settings import FetchSettings, GaugeId
from reconstruct.io.tables import read_series
from tests.downloads import services
from tests.downloads.coast import AREA_KM2, GAUGES, GUID, VALLEYS, flow
from tests.downloads.services import Handler

STATIONS = dict(zip(GAUGES, VALLEYS, strict=True))
every_agency = pytest.mark.parametrize("gauge", GAUGES)


@pytest.fixture
def get(server, tmp_path):
    """Fetch some records. Give their stations, or raise what failed."""
    server.flow, server.page = flow("1999-12-01", "2000-02-29"), 40

    def records(*gauges):
        with web.Web(server.mirrors) as session:
            fetching = Fetching(tmp_path, session, dry_run=False)
            stations = fetch_records(list(map(GaugeId.parse, gauges)), fetching)
        fetching.findings.raise_errors()
        return list(stations.values())

    return records


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Read a record as a run does."""
    monkeypatch.chdir(tmp_path)

    def series(gauge, **settings):
        (source,) = load_recipe({"name": "invented", "fetch": {"gauges": gauge, **settings}}).gauges
        (record,) = read_series(source, [GaugeId.parse(gauge).id], quantity="discharge").values()
        assert record.units == "m3/s"
        return record.to_series().rename(lambda day: f"{day:%Y-%m-%d}").to_dict()

    return series


@pytest.mark.parametrize(("gauge", "offset"), list(zip(GAUGES, (-5, -7, 0, -9), strict=True)))
def test_every_page_arrives_in_cubic_metres_with_its_station(server, get, read, gauge, offset):
    (station,) = get(gauge)
    assert read(gauge) == pytest.approx(server.flow, rel=1e-5)
    assert (station.lon, station.utc_offset) == (VALLEYS[STATIONS[gauge]], offset)
    assert station.area_km2 == pytest.approx(AREA_KM2, rel=0.002)


@every_agency
def test_a_later_fetch_revises_and_extends_and_loses_nothing(server, get, read, gauge, tmp_path):
    get(gauge)
    changes = {"1999-12-05": 7.0, "2000-03-01": 0.0, "1999-12-09": None}
    server.revised[STATIONS[gauge]] = {day: (value, "approved") for day, value in changes.items()}
    server.gone, server.requests = {"1999-12-01"}, []
    get(gauge)
    expected = {day: value for day, value in (server.flow | changes).items() if value is not None}
    assert read(gauge) == pytest.approx(expected, rel=1e-5)
    table = pd.read_csv(GaugeId.parse(gauge).record(tmp_path), comment="#", index_col="date")
    assert table.loc["1999-12-09", "set_aside"] == pytest.approx(server.flow["1999-12-09"], rel=1e-5)
    only_changes = all(query.keys() & {"last_modified", "date_debut_prod"} for query in server.asked("/"))
    assert only_changes == gauge.startswith(("usgs", "hubeau"))


@pytest.mark.parametrize("gauge", [GAUGES[0], *GAUGES[2:]])
def test_provisional_values_wait_for_approval_and_suspect_ones_are_never_read(server, get, read, gauge):
    revised = server.revised[STATIONS[gauge]]
    revised["2000-03-01"] = (3.0, "provisional")
    revised |= {} if gauge == GAUGES[0] else {"2000-03-02": (4.0, "suspect")}
    get(gauge)
    assert max(read(gauge)) == "2000-02-29" and max(read(gauge, provisional=True)) == "2000-03-01"
    revised["2000-03-01"] = (3.5, "approved")
    get(gauge)
    assert read(gauge)["2000-03-01"] == pytest.approx(3.5, rel=1e-5)


@pytest.mark.parametrize("position", [(-0.1, 50.03), (-61.66, 16.19), (55.5, -21.1), (45.1, -12.8)])
def test_a_french_position_is_right_in_either_order(get, monkeypatch, tmp_path, position):
    for lon, lat in (position, position[::-1]):
        monkeypatch.setitem(VALLEYS, "A000000101", lat)
        monkeypatch.setattr(services, "GAUGE_LAT", lon)
        (station,) = get(GAUGES[2])
        assert (station.lon, station.lat) == position
        next(tmp_path.rglob("*.json")).unlink()


def test_a_record_that_is_mostly_unread_is_named(server, get, tmp_path):
    statuses = ["provisional"] * 50 + ["suspect"] * 10
    server.revised["A000000101"] = {
        day: (1.0, status) for day, status in zip(server.flow, statuses, strict=False)
    }
    get(GAUGES[2])
    notes = []
    for provisional in (False, True):
        fetching = Fetching(tmp_path, None, dry_run=False)
        note_unread(FetchSettings(gauges=GAUGES[2], provisional=provisional), fetching)
        notes.append([note.message.partition(",")[0] for note in fetching.findings.notes])
    assert notes == [["50 of its 91 days will not be read"], []]


@every_agency
def test_an_empty_reply_makes_no_file_and_empties_none(server, get, read, gauge, tmp_path):
    server.gone = set(server.flow)
    with pytest.raises(InputError, match="sent no daily mean flow; remove it"):
        get(gauge)
    assert not list(tmp_path.rglob("*.csv"))
    server.gone = set()
    get(gauge)
    server.gone = set(server.flow)
    next(tmp_path.rglob("*.json")).unlink()
    with pytest.raises(InputError, match="the record that is here is kept"):
        get(gauge)
    assert len(read(gauge)) == len(server.flow)


@pytest.mark.parametrize(
    "unknown", ["usgs:01000600", "eccc:05AA002", "hubeau:A000000201", "ea:7", f"ea:{GUID[:-1]}2"]
)
def test_an_unknown_gauge_is_named_and_stops_no_other(get, read, unknown):
    known = next(gauge for gauge in GAUGES if gauge[:2] == unknown[:2])
    with pytest.raises(
        InputError, match=f"basin {unknown.partition(':')[2]}: the agency has no such station"
    ):
        get(unknown, known)
    assert read(known)


@pytest.mark.parametrize("fault", [429, 502, "drop", "html", "slow"])
def test_a_passing_fault_is_tried_again(server, get, read, monkeypatch, fault):
    monkeypatch.setattr(web, "TIMEOUT", (60, 1 if fault == "slow" else 60))
    server.faults = {"daily-mean": [None, fault]}
    get(GAUGES[1])
    assert len(read(GAUGES[1])) == len(server.flow) and server.faults == {"daily-mean": []}


def test_a_rate_limit_ends_one_agency_and_the_next_fetch_starts_with_what_it_missed(
    server, get, read, monkeypatch
):
    monkeypatch.setitem(VALLEYS, "01000600", 0.0)
    monkeypatch.setitem(VALLEYS, "01000700", 0.1)
    gauges, server.page = [GAUGES[0], "usgs:01000600", "usgs:01000700", GAUGES[1]], 1000
    server.faults = {"usgs": [None, None, *[429] * 9]}
    with pytest.raises(InputError, match=r"limit of requests is used up.*API_USGS_PAT"):
        get(*gauges)
    assert len(server.asked("usgs")) == 3 and read(GAUGES[0]) and read(GAUGES[1])
    server.faults, server.requests = {}, []
    get(*gauges)
    order = [query["monitoring_location_id"] for query in server.asked("daily/")]
    assert order == ["USGS-01000600", "USGS-01000700", "USGS-01000500"]


def test_a_reply_that_is_short_or_contradicts_itself_is_refused(server, get, monkeypatch):
    days = server.days
    monkeypatch.setattr(server, "days", lambda *asked: [*days(*asked), ("2000-01-01", 99.0, "approved")])
    with pytest.raises(InputError, match="several series of its flow, which differ on 2000-01-01"):
        get(GAUGES[0])
    monkeypatch.setattr(Handler, "paged", lambda _, rows, key: (rows[:5], None))
    with pytest.raises(InputError, match="sent 5 of its 31 values"):
        get(GAUGES[2])


def test_a_record_that_a_spreadsheet_has_saved_is_left_alone(get, tmp_path):
    get(GAUGES[0])
    path = GaugeId.parse(GAUGES[0]).record(tmp_path)
    path.write_text(edited := path.read_text("utf-8").replace("1999-12-01", "01/12/1999"), "utf-8")
    with pytest.raises(InputError, match="no longer as `fetch` wrote it"):
        get(GAUGES[0])
    assert path.read_text("utf-8") == edited
