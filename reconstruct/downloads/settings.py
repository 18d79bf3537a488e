"""The ``fetch`` section of a recipe, and the other sections that follow from it."""

import hashlib
import json
import re
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field, field_validator

from reconstruct.basins.settings import BasinSettings
from reconstruct.core.credits import Credit, known
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Period
from reconstruct.core.settings import Settings, suggestion
from reconstruct.core.wording import listed

# Where the downloads go, from the recipe's folder. What a recipe does not name is not fetched.
STATIONS = "inputs/stations.csv"
OUTLINES = "inputs/outlines/{basin}.geojson"
RECORDS = "inputs/gauges/{agency}/{basin}.csv"
DEM = "inputs/dem/Copernicus_*.tif"
GLACIERS = "inputs/glaciers/rgi60.geojson"
ERA5 = "inputs/era5/{basin}/era5_*.nc"
BEFORE_ERA5 = "inputs/isimip3a/20crv3-era5_obsclim_{variable}_*.nc"
#: What the last fetch that finished without a fault was asked for.
FINISHED = "inputs/fetched.json"

ERA5_VARIABLES = ("pr", "tas", "tasmin", "tasmax", "hurs", "rsds", "sfcwind")
#: ERA5's first years, on which earlier weather is adjusted to it. ISIMIP3a changes its own source in 1979.
OVERLAP: Period = (date(1940, 1, 1), date(1970, 12, 31))

OPEN_METEO = Credit(
    name="Open-Meteo",
    citation="Open-Meteo. ERA5 in the Open-Meteo Weather API Database, on AWS Open Data",
    url="https://registry.opendata.aws/open-meteo/",
    license="CC-BY-4.0",
)

#: The form of each agency's ids, and how to say it.
_IDS = {
    "usgs": (r"\d{8,15}", "8 to 15 digits with their leading zeros, as in usgs:01022500"),
    "eccc": (r"\d\d[A-Z]{2}[A-Z\d]{3}", "seven characters with their leading zero, as in eccc:05BB001"),
    "hubeau": (r"[A-Z\d]{10}", "a site's eight characters and its station's two, as in hubeau:Y251002001"),
    "ea": (r"[\w-]+", "a station's GUID, its reference or its WISKI id, as in ea:SX38F080"),
}


class GaugeId(NamedTuple):
    """An agency and its own id of a gauge, which is also the basin's id."""

    agency: str
    id: str

    @classmethod
    def parse(cls, text: str) -> "GaugeId":
        """Read ``agency:id``.

        >>> GaugeId.parse("USGS:USGS-01022500"), GaugeId.parse("eccc:05bb001").id
        (GaugeId(agency='usgs', id='01022500'), '05BB001')
        """
        agency, colon, station = (part.strip() for part in text.partition(":"))
        if not colon:
            raise ValueError(f"{text!r} names no agency; write it as agency:id, with {listed(_IDS)}")
        if (agency := agency.lower()) not in _IDS:
            raise ValueError(f"{text!r} names no known agency: {suggestion(agency, list(_IDS))}")
        station = station if agency == "ea" else station.upper().removeprefix("USGS-")
        if not re.fullmatch(_IDS[agency][0], station, re.ASCII):
            raise ValueError(f"{text!r} is no id of that agency; give {_IDS[agency][1]}")
        return cls(agency, station)

    def __str__(self) -> str:
        return f"{self.agency}:{self.id}"

    def record(self, folder: Path) -> Path:
        """The file of its daily flow, for a recipe in `folder`."""
        return folder / RECORDS.format(agency=self.agency, basin=self.id)


class FetchSettings(Settings):
    """What `fetch` downloads.

    The section fills in ``basins``, ``forcing`` and ``gauges`` with the downloaded files. Whatever the recipe
    gives under ``basins`` or ``forcing`` is used instead, and is not downloaded. With ``fetch: {}``, only the
    terrain and weather of the recipe's own basins are downloaded.

    Attributes
    ----------
    gauges : tuple of str
        The gauges, each as ``agency:id``. The agencies are ``usgs``, ``eccc``, ``hubeau`` and ``ea``.
    outlets : BasinSettings, optional
        A table, points or polygons of further basins. A row with the id of a gauge corrects that gauge's
        position, area or outline.
    since : int
        The first year of weather, in a recipe without a ``period``.
    provisional : bool
        Whether flows that the agency has not yet approved are read too.
    utc_offset : int, optional
        The hours by which the days of basins without an agency are ahead of UTC. By default they follow
        from each basin's longitude.
    """

    gauges: tuple[str, ...] = ()
    outlets: BasinSettings | None = None
    since: int = Field(OVERLAP[0].year, ge=1901, le=2200)
    provisional: bool = False
    utc_offset: int | None = Field(None, ge=-12, le=14)

    @field_validator("gauges", mode="before")
    @classmethod
    def _spell_alike(cls, given: Any) -> list[str]:
        texts = (
            map(str, given) if isinstance(given, list | tuple) else re.findall(r"[^\s,;]+", str(given or ""))
        )
        gauges = list(dict.fromkeys(map(GaugeId.parse, texts)))
        by_id = {gauge.id: gauge for gauge in gauges}
        for gauge in (gauge for gauge in gauges if by_id[gauge.id] != gauge):
            raise ValueError(f"{gauge} and {by_id[gauge.id]} would be one basin; give each its own recipe")
        return list(map(str, gauges))

    @property
    def gauge_ids(self) -> list[GaugeId]:
        return list(map(GaugeId.parse, self.gauges))

    @property
    def lists_basins(self) -> bool:
        """Whether the basins are those of this section, and not of a file under ``basins``."""
        return bool(self.gauges or self.outlets)

    def days(self, period: Period | None) -> Period:
        """The days of weather to get for a recipe's `period`."""
        return period or (date(self.since, 1, 1), date.max)

    def complete(self, recipe: Mapping[str, Any], period: Period | None) -> dict[str, Any]:
        """Add the sources of the downloads to a recipe as it was typed. What it gives itself wins."""
        weather: dict[str, list[dict[str, Any]]] = {}
        for variable in ERA5_VARIABLES:
            weather[variable] = [{"file": ERA5, "credit": [known("era5"), OPEN_METEO]}]
            if self.days(period)[0] < OVERLAP[0]:
                weather[variable].append(
                    {"file": BEFORE_ERA5.format(variable=variable), "credit": "isimip3a"}
                )
        sections = {
            "basins": self._basins(recipe.get("basins", {})),
            "forcing": recipe.get("forcing", weather),
        }
        gauges = self._gauges(recipe.get("gauges", []))
        return {**recipe, **sections, "fetch": self, **({"gauges": gauges} if gauges else {})}

    def _basins(self, given: Any) -> dict[str, Any]:
        given = given if isinstance(given, dict) else {"file": given}
        if self.lists_basins and given.get("file", STATIONS) != STATIONS:
            raise ValueError(
                "`fetch` lists the basins, and so does `basins.file`; move that to `fetch.outlets`"
            )
        basins: dict[str, Any] = {
            "dem": {"file": DEM, "credit": "copernicus-dem-90"},
            "glaciers": {"file": GLACIERS, "credit": "rgi-6"},
        }
        if self.lists_basins:
            credits = [*map(known, dict.fromkeys(gauge.agency for gauge in self.gauge_ids))]
            credits += self.outlets.credit if self.outlets else ()
            dem = [] if given.get("dem") else [known("copernicus-dem-90")]
            basins |= {"file": [STATIONS, {"file": OUTLINES, "credit": credits + dem}], "credit": credits}
        return basins | given

    def _gauges(self, given: Any) -> list[Any]:
        sources = list(given) if isinstance(given, list | tuple) else [given]
        named = [source.get("file") if isinstance(source, dict) else source for source in sources]
        for agency in dict.fromkeys(gauge.agency for gauge in self.gauge_ids):
            if (file := RECORDS.format(agency=agency, basin="{basin}")) not in named:
                credit, where = known(agency), {} if self.provisional else {"status": "approved"}
                terms = {"name": credit.name, "license": credit.license, "credit": credit}
                sources.append({"file": file, "variable": "discharge", "where": where, **terms})
        return sources

    def asked_for(self, folder: Path) -> dict[str, Any]:
        """Describe, for `FINISHED`, all that a fetch in `folder` follows from in this section."""
        outlets = None
        if self.outlets:
            files = [folder / Path(source.file).expanduser() for source in (self.outlets, *self.outlets.join)]
            lines = [path.read_bytes().splitlines() for path in files if path.is_file()]
            given = self.outlets.model_dump_json(exclude_defaults=True), lines
            outlets = hashlib.sha256(repr(given).encode()).hexdigest()[:16]
        gauges = sorted(self.gauges)
        return {"gauges": gauges, "outlets": outlets, "since": self.since, "utc_offset": self.utc_offset}

    def refuse_unfetched(self, folder: Path) -> None:
        """Refuse a recipe in `folder` unless a fetch of it has finished. Half of one looks like a whole."""
        try:
            fetched = dict(json.loads((folder / FINISHED).read_bytes()))
        except (OSError, ValueError, TypeError):
            raise InputError("no fetch of this recipe has finished; run `reconstruct fetch`") from None
        asked = self.asked_for(folder)
        if changed := [f"`fetch.{key}`" for key in asked if asked[key] != fetched.get(key)]:
            raise InputError(f"{listed(changed)} changed after the last whole fetch; run `reconstruct fetch`")
