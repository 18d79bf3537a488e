"""Observed flow from any number of sources, as checked runoff in mm/day."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from reconstruct.core import units
from reconstruct.core.basin import Basin
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.periods import Observations
from reconstruct.io.gauge_checks import check_areas, note_oddities, refuse_implausible
from reconstruct.io.gauge_settings import GaugeSource
from reconstruct.io.messages import file_name, naming
from reconstruct.io.steps import merge
from reconstruct.io.tables import read_series
from reconstruct.io.tables.records import DatedSeries


@dataclass(frozen=True, eq=False)
class Gauge:
    """One basin's observed flow.

    `runoff` is in mm/day, from the recipe's `sources`. The `licensed` part of it may be published, under
    `license`. `source` says who provides it. `name` and `outlet` (lon, lat) are the station's, if known.
    """

    runoff: Observations
    licensed: Observations
    license: str | None
    source: str
    # Left out of hashes, where the files of all the other basins would come with them.
    sources: Sequence[GaugeSource] = field(compare=False)
    name: str = ""
    outlet: tuple[float, float] | None = None

    @property
    def restricted(self) -> bool:
        """Whether any part of the record may not be published."""
        return len(self.licensed) < len(self.runoff)


#: What stands for the gauge of an ungauged basin that has no record.
NO_GAUGE = Gauge(Observations.none(), Observations.none(), None, "", ())


def read_gauges(
    sources: GaugeSource | Sequence[GaugeSource],
    basins: Sequence[Basin],
    findings: Findings,
    unrecorded: dict[str, str] | None = None,
) -> dict[str, Gauge]:
    """Read, convert, join and check every basin's record.

    Where sources overlap, the finer step wins, and then the source that is listed first. Faults and
    notes go to `findings`, and a basin with a fault is absent from the result. So is one without a record,
    for which `unrecorded` receives the reason.
    """
    ids, checks = [basin.id for basin in basins], Findings()
    read: list[tuple[GaugeSource, dict[str, DatedSeries]]] = []
    reasons: dict[str, str] = {}
    for source in [sources] if isinstance(sources, GaugeSource) else sources:
        if not (served := [basin for basin in ids if source.basin in (None, basin)]):
            checks.note(f"{file_name(source.file)} is for basin {source.basin}, which is not in the basins")
            continue
        absent: dict[str, str] = {}
        records = read_series(source, served, quantity="discharge", findings=checks, absent=absent)
        read.append((source, records))
        if len(absent) == len(served):
            report = checks.note if source.basin else checks.error
            report(f"a source of `gauges` serves no basin; for basin {served[0]}, {absent[served[0]]}")
        reasons = absent | reasons
    faulty, gauges = {finding.basin for finding in checks.errors}, {}
    for basin in (basin for basin in basins if basin.id not in faulty):
        parts = [(source, records[basin.id]) for source, records in read if basin.id in records]
        with checks.collecting(basin.id):
            if parts and (gauge := _gauge(basin, parts, checks)):
                gauges[basin.id] = gauge
            elif unrecorded is not None and None not in faulty:
                why = "it holds no valid flow" if parts else reasons.get(basin.id, "no source is for it")
                unrecorded[basin.id] = f"there is no gauge record: {why}"
    if ids and not gauges and not checks.errors:
        checks.error("no basin's gauge record holds a valid flow; check `file` and `variable` under `gauges`")
    findings.add(*checks.items)
    return gauges


def _gauge(basin: Basin, parts: list[tuple[GaugeSource, DatedSeries]], findings: Findings) -> Gauge | None:
    records = []
    for source, series in parts:
        with naming(place := _file_name(source, basin)):
            records.append(_runoff(series, basin, place, findings))
    runoff, origin = merge(records)
    if not len(runoff):
        return None
    note_oddities(basin.id, runoff, findings)
    used = [parts[index] for index in np.unique(origin)]
    terms = {index: _terms(*parts[index], basin, findings) for index in np.unique(origin)}
    licensed = np.isin(origin, [index for index, licence in terms.items() if licence])
    providers = (s.name or series.station.provider or _file_name(s, basin) for s, series in used)
    stations = [series.station for _, series in parts]
    return Gauge(
        runoff,
        runoff[licensed],
        "; ".join(dict.fromkeys(filter(None, terms.values()))) or None,
        "; ".join(dict.fromkeys(providers)),
        [source for source, _ in used],
        next((station.name for station in stations if station.name), ""),
        next((station.outlet for station in stations if station.outlet), None),
    )


def _terms(source: GaugeSource, series: DatedSeries, basin: Basin, findings: Findings) -> str | None:
    """Return the terms under which a source's record is published, or None if it stays private."""
    reason = source.reason_to_withhold(series.station.provider)
    if reason is None:
        return (source.license or "").strip() or "the producers' own right to publish them"
    if source.license is not None and source.may_publish is None:
        findings.note(
            f"the observations of {file_name(source.file)} stay private, because {reason}. "
            "If you hold the right to publish them, set `may_publish: true` on that source",
            basin.id,
        )
    return None


def _file_name(source: GaugeSource, basin: Basin) -> str:
    return file_name(source.file).replace("{basin}", basin.id)


def _runoff(series: DatedSeries, basin: Basin, place: str, findings: Findings) -> Observations:
    flow, station = series.observations, series.station
    if station.area_km2:
        check_areas(basin.area_km2, station.area_km2, "the gauge", basin.id, findings)
    if not len(flow):
        return flow
    if not series.units:
        raise InputError(
            "the file does not state the units of flow; set `units` to m3/s, l/s, ft3/s or mm/day"
        )
    negative = flow.value < 0
    if 2 * negative.sum() > len(flow) and len(np.unique(flow.value[negative])) > 1:
        raise InputError("most flows are negative; check `variable`")
    if negative.any():
        findings.note(f"{place}: {negative.sum()} negative flows are read as missing", basin.id)
        flow = flow[~negative]
    value = units.convert(flow.value, series.units, "mm/day", area_km2=basin.area_km2, days=flow.days)
    runoff = replace(flow, value=value)
    if len(runoff):
        refuse_implausible(runoff, series.units, basin.area_km2)
    return runoff
