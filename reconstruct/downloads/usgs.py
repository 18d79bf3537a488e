"""Gauges of the U.S. Geological Survey, through its own client, which pages and retries."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

import dataretrieval
import pandas as pd
import shapely
from dataretrieval import exceptions, nldi, waterdata
from dataretrieval.codes import tz

from reconstruct.core import units
from reconstruct.core.errors import InputError
from reconstruct.downloads.agencies import Agency, Day, NoSuchStation, Station
from reconstruct.downloads.web import Unavailable


class UnitedStates(Agency):
    """The Water Data API, whose days are in local time, and outlines from the Network Linked Data Index."""

    tracks_changes = True
    bytes_a_day = 200

    def station(self, station_id: str) -> Station:
        series = f"USGS-{station_id}"
        columns = ["monitoring_location_name", "drainage_area", "time_zone_abbreviation"]
        with self._client():
            sites, _ = waterdata.get_monitoring_locations(series, properties=[*columns, "geometry"])
        if sites.empty:
            raise NoSuchStation
        (name, square_miles, zone), point = sites[columns].iloc[0], sites.geometry.iloc[0]
        area_km2 = (
            None if pd.isna(square_miles) else round(units.convert(float(square_miles), "mi2", "km2"), 3)
        )
        offset = int(tz[zone][:3]) if zone in tz else round(point.x / 15)
        return Station(name, point.x, point.y, area_km2, offset, series)

    def days(self, station: Station, changed_since: date | None) -> Iterator[Day]:
        columns = ["time", "value", "unit_of_measure", "approval_status", "qualifier"]
        with self._client():
            rows, _ = waterdata.get_daily(
                station.series,
                parameter_code="00060",
                statistic_id="00003",
                properties=columns,
                last_modified=f"{changed_since}T00:00:00Z/.." if changed_since else None,
                skip_geometry=True,
                convert_type=False,
            )
        if stray := set(rows["unit_of_measure"]) - {"ft^3/s"}:
            raise InputError(f"its flow is in {stray.pop()}, and not in ft^3/s")
        scale, _ = units.conversion("ft3/s", "m3/s")
        flows = pd.to_numeric(rows["value"]) * scale
        for day, flow, approval, remarks in zip(
            rows["time"], flows, *map(rows.get, columns[3:]), strict=True
        ):
            flag = " ".join(remarks) if isinstance(remarks, list) else ""
            yield Day(
                day,
                None if pd.isna(flow) else flow,
                "approved" if approval == "Approved" else "provisional",
                flag,
            )

    def outline(self, station: Station) -> shapely.Geometry | None:
        with self._client():
            try:
                basin = nldi.get_basin("nwissite", station.series, simplified=False, as_json=True)
            except exceptions.HTTPError as fault:
                if fault.status_code == 404:
                    return None
                raise
        shapes = [shapely.geometry.shape(feature["geometry"]) for feature in basin.get("features", ())]
        return shapely.union_all(shapely.make_valid(shapes, method="structure")) if shapes else None

    @contextmanager
    def _client(self) -> Iterator[None]:
        addresses = self.web.addresses
        try:
            with dataretrieval.configure(
                dataretrieval.Configuration(progress=False),
                waterdata.WaterdataConfiguration(base_url=addresses["usgs"]),
                nldi.NldiConfiguration(base_url=addresses["nldi"]),
            ):
                yield
        except exceptions.DataRetrievalError as fault:
            if fault.status_code == 429:
                raise Unavailable(
                    "USGS's limit of requests is used up; wait, or put a free key from "
                    "https://api.waterdata.usgs.gov/signup/ in the environment variable API_USGS_PAT"
                ) from fault
            if fault.retryable:
                cause = fault.status_code or type(fault).__name__
                raise Unavailable(f"USGS does not answer ({cause}); check the connection, or wait") from fault
            raise InputError(str(fault).partition("\n")[0]) from fault
