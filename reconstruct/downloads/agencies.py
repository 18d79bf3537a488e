"""What every hydrometric agency gives, and how those of Canada, France and England are asked for it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any, ClassVar, Literal, NamedTuple

import shapely

from reconstruct.core.errors import InputError
from reconstruct.downloads.web import Web

Status = Literal["approved", "provisional", "suspect"]


@dataclass(frozen=True)
class Station:
    """Where a gauge is, in WGS84, and what it drains.

    Its days are `utc_offset` hours ahead of UTC's. `series` is the agency's own name for its daily flow.
    """

    name: str
    lon: float
    lat: float
    area_km2: float | None
    utc_offset: int
    series: str


class Day(NamedTuple):
    """One daily mean in m3/s, on an ISO date. `flag` holds the agency's own remarks."""

    date: str
    discharge: float | None
    status: Status
    flag: str


class NoSuchStation(InputError):
    def __init__(self) -> None:
        super().__init__("the agency has no such station; correct the id in `fetch.gauges`")


@dataclass(frozen=True)
class Agency(ABC):
    """A service of daily flow.

    Attributes
    ----------
    tracks_changes
        Whether it can be asked for only the values that have changed since some day.
    bytes_a_day
        About what one value takes in its replies, before any compression.
    """

    web: Web
    tracks_changes: ClassVar[bool] = False
    bytes_a_day: ClassVar[int] = 400

    @abstractmethod
    def station(self, station_id: str) -> Station: ...

    @abstractmethod
    def days(self, station: Station, changed_since: date | None) -> Iterator[Day]: ...

    def outline(self, station: Station) -> shapely.Geometry | None:
        """Get the agency's own outline of the basin, if it has one."""
        return None


class Canada(Agency):
    """HYDAT, through GeoMet. It holds approved values only, on days of local standard time."""

    _OFFSETS: ClassVar = {"BC": -8, "YT": -8, "AB": -7, "NT": -7, "SK": -6, "MB": -6, "QC": -5, "NB": -4}

    def station(self, station_id: str) -> Station:
        for feature in self._features("hydrometric-stations", station_id):
            about, (lon, lat, *_) = feature["properties"], feature["geometry"]["coordinates"]
            offset = self._OFFSETS.get(about["PROV_TERR_STATE_LOC"], round(lon / 15))
            return Station(about["STATION_NAME"], lon, lat, about["DRAINAGE_AREA_GROSS"], offset, station_id)
        raise NoSuchStation

    def days(self, station: Station, changed_since: date | None) -> Iterator[Day]:
        for feature in self._features("hydrometric-daily-mean", station.series, sortby="DATE"):
            day = feature["properties"]
            yield Day(day["DATE"], day["DISCHARGE"], "approved", day["DISCHARGE_SYMBOL_EN"] or "")

    def _features(self, collection: str, station_id: str, **more: str) -> Iterator[Any]:
        """Page until a page is empty: past 10,000 rows, ``numberMatched`` counts only those sent so far."""
        url, received, promised = f"{self.web.addresses['eccc']}/collections/{collection}/items", 0, 0
        while True:
            query = {"f": "json", "STATION_NUMBER": station_id, "limit": 10_000, "offset": received, **more}
            page = self.web.json(url, params=query)
            yield from page["features"]
            received, promised = received + len(page["features"]), max(promised, page["numberMatched"])
            if not page["features"]:
                return _require_all(received, promised)


class France(Agency):
    """Hub'Eau, whose flows are in litres a second, and whose dates are in UTC."""

    tracks_changes = True
    _PREVALIDATED, _DOUBTFUL = 12, 12
    #: Europe, the Antilles with Guiana, and Mayotte with Réunion. No part mirrors another.
    _TERRITORY = shapely.multipolygons(
        [shapely.box(-6, 41, 10, 52), shapely.box(-64, 2, -51, 19), shapely.box(44, -22, 56, -12)]
    )

    def station(self, station_id: str) -> Station:
        for about in self._rows("referentiel/stations", code_station=station_id):
            areas = [
                site["surface_bv"] for site in self._rows("referentiel/sites", code_site=about["code_site"])
            ]
            lon, lat = about["longitude_station"], about["latitude_station"]
            # The service gives some dozens of stations with the two coordinates exchanged.
            lon, lat = (lat, lon) if self._TERRITORY.contains(shapely.Point(lat, lon)) else (lon, lat)
            return Station(about["libelle_station"], lon, lat, areas[0] if areas else None, 0, station_id)
        raise NoSuchStation

    def days(self, station: Station, changed_since: date | None) -> Iterator[Day]:
        query = {"code_entite": station.series, "grandeur_hydro_elab": "QmnJ", "size": 20_000}
        query |= {"date_debut_prod": str(changed_since)} if changed_since else {}
        # One query reaches 20,000 values at most, which is 54 years.
        for year in range(1900, date.today().year + 1, 50):
            last = min(date(year + 49, 12, 31), date.today())
            years = {"date_debut_obs_elab": f"{year}-01-01", "date_fin_obs_elab": str(last)}
            for row in self._rows("obs_elab", **query, **years):
                status: Status = (
                    "approved" if (row["code_statut"] or 0) >= self._PREVALIDATED else "provisional"
                )
                yield Day(
                    row["date_obs_elab"],
                    None if (litres := row["resultat_obs_elab"]) is None else litres / 1000,
                    "suspect" if row["code_qualification"] == self._DOUBTFUL else status,
                    f"{row['libelle_statut']} / {row['libelle_qualification']}",
                )

    def _rows(self, resource: str, **query: object) -> list[Any]:
        page = self.web.json(f"{self.web.addresses['hubeau']}/{resource}", params=query)
        rows, count = page["data"], page["count"]
        while page["next"] and page["data"]:
            page = self.web.json(page["next"])
            rows = rows + page["data"]
        _require_all(len(rows), count)
        return rows


class England(Agency):
    """The Environment Agency's Hydrology API. A day starts at 09:00 UTC on its date."""

    _MEASURE = "-flow-m-86400-m3s-qualified"
    _STATUS: ClassVar[dict[str, Status]] = {
        "Good": "approved",
        "Estimated": "approved",
        "Suspect": "suspect",
        "Missing": "suspect",
    }

    def station(self, station_id: str) -> Station:
        url = f"{self.web.addresses['ea']}/id/stations"
        if re.match(r"[\da-f]{8}-[\da-f]{4}-", station_id):
            replies = [self.web.json(f"{url}/{station_id}.json", expected=[404])]
        else:
            replies = [
                self.web.json(f"{url}.json", params={key: station_id})
                for key in ("stationReference", "wiskiID")
            ]
        stations = [about for reply in replies if reply for about in _several(reply["items"])]
        if not stations:
            raise NoSuchStation
        flows = {
            measure["@id"].rpartition("/")[2]: about
            for about in stations
            for measure in _several(about.get("measures", []))
            if measure["@id"].endswith(self._MEASURE)
        }
        if not flows:
            raise InputError("the station has no daily mean flow; remove it from `fetch.gauges`")
        if len(flows) > 1:
            guids = " or ".join(f"ea:{series.removesuffix(self._MEASURE)}" for series in flows)
            raise InputError(f"several stations have that id; give {guids}")
        ((series, about),) = flows.items()
        river, place, area = (_several(about.get(key))[0] for key in ("riverName", "label", "catchmentArea"))
        lon, lat = _several(about["long"])[0], _several(about["lat"])[0]
        return Station(f"{river} at {place}" if river else place, lon, lat, area, -9, series)

    def days(self, station: Station, changed_since: date | None) -> Iterator[Day]:
        url, received = f"{self.web.addresses['ea']}/id/measures/{station.series}/readings.json", 0
        while True:
            page = self.web.json(url, params={"_limit": 100_000, "_offset": received})
            for row in page["items"]:
                quality, completeness = row.get("quality", ""), row.get("completeness", "")
                status = self._STATUS.get(quality, "provisional")
                yield Day(row["date"], row.get("value"), status, f"{quality} {completeness}".strip())
            received += len(page["items"])
            if len(page["items"]) < page["meta"].get("limit", 100_000):
                return


def _several(value: Any) -> list[Any]:
    """The Environment Agency gives any property as a list, if it has several values."""
    return value if isinstance(value, list) else [value]


def _require_all(received: int, promised: int) -> None:
    if received < promised:
        raise InputError(f"the agency sent {received:,} of its {promised:,} values")
