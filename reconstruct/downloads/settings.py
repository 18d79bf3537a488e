"""The ``fetch`` section of a recipe, and the other sections that follow from it."""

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
    """What `fetch` gets. See docs/fetch.md.

    Attributes
    ----------
    gauges : tuple of str
        Gauges, each as ``agency:id``.
    outlets : BasinSettings, optional
        A table, points or polygons: further basins, or corrections to a gauge of the same id.
    since : int
        The first year of weather, in a recipe without a ``period``.
    provisional : bool
        Whether flows that the agency has not yet approved are read too.
    utc_offset : int, optional
        Hours by which the days of basins without an agency are ahead of UTC. The default is by longitude.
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
            basins |= {"ungauged": "missing"} if self.outlets else {}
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

    def refuse_unfetched(self, folder: Path) -> None:
        """Refuse to work on a recipe in `folder` that lists more than has been fetched."""
        if not self.lists_basins:
            return
        if not (table := folder / STATIONS).exists():
            raise InputError("the basins have not been fetched; run `reconstruct fetch`")
        ids = {line.partition(",")[0] for line in table.read_text("utf-8").splitlines()}
        lacking = [
            gauge for gauge in self.gauge_ids if not (gauge.id in ids and gauge.record(folder).exists())
        ]
        if lacking:
            raise InputError(
                f"no record has been fetched for {listed(map(str, lacking))}; run `reconstruct fetch`, "
                "or shorten `fetch.gauges`"
            )
