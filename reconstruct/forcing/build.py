"""Build every basin's forcing: through workers and scratch files, or in one plain call."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import xarray as xr
from pydantic import TypeAdapter

from reconstruct.basins.tasks import Map, in_tasks
from reconstruct.core.basin import Basin
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.periods import Period
from reconstruct.core.source import Files
from reconstruct.forcing.arrays import ArrayReader, Request
from reconstruct.forcing.assembly import BasinJob, banded_names
from reconstruct.forcing.dated_tables import read_tables
from reconstruct.forcing.feeds import MAX_FILES, Wanted
from reconstruct.forcing.series import Stored
from reconstruct.forcing.settings import Covariates, Forcing, Sources
from reconstruct.io.grids.products import END_STAMPED, NAMES, Description, is_stand_in
from reconstruct.io.kinds import is_array, is_table
from reconstruct.io.messages import file_name, in_words, reporting


def read_forcing(
    forcing: Sources,
    basins: Sequence[Basin],
    folder: Path,
    findings: Findings,
    *,
    covariates: Sources | None = None,
    period: Period | None = None,
    dem: Files | None = None,
    map: Map = map,
) -> dict[str, BasinJob]:
    """Read all sources once for all basins, and return the job that finishes each basin.

    A basin's result is the same, bit for bit, whatever the other basins, their order and the workers.

    Parameters
    ----------
    folder
        An empty folder that all workers can reach. The jobs read from it.
    findings
        Takes the notes and errors. The job of a basin with an error checks what could be read, repeats
        the error, and gives no forcing.
    period
        By default, each basin gets all the days that its variables share.
    dem
        The DEM on which the basins' bands were drawn.
    map
        Runs the tasks. Use processes, because HDF5 holds one lock for all threads.
    """
    covariates, found = covariates or {}, Findings()
    for name in forcing.keys() & covariates.keys():
        found.error(f"{name} is in both `forcing` and `covariates`; keep one")
    sources, by_id = {**covariates, **forcing}, {basin.id: basin for basin in basins}
    sources = {name: sources[name] for name in (*forcing, *covariates)}
    wanted = [
        Wanted(name, place, source) for name, listed in sources.items() for place, source in enumerate(listed)
    ]
    requests = [request for one in wanted for request in _requests(one, list(by_id), found)]
    reader = ArrayReader(by_id, banded_names(forcing), frozenset(covariates), dem, folder, found, map)
    # A splice is adjusted on its whole overlap, inside the period or not.
    periods = {name: period if len(listed) == 1 else None for name, listed in sources.items()}
    stored = reader.read([request for request in requests if is_array(request.paths[0])], periods)
    stored |= _read_tables(
        [request for request in requests if is_table(request.paths[0])], by_id, folder, found, map
    )
    findings.add(*found.items)
    errors, jobs = found.errors, {}
    for basin in basins:
        own = {
            name: [(one.source, stored.get((one, basin.id))) for one in wanted if one.name == name]
            for name in sources
        }
        whole = {
            name: [(s, part) for s, part in parts if part]
            for name, parts in own.items()
            if all(p for _, p in parts)
        }
        faults = tuple(error for error in errors if error.basin in (None, basin.id))
        jobs[basin.id] = BasinJob(basin, whole, reader.banded, reader.covariates, period, faults)
    return jobs


def _requests(wanted: Wanted, basins: list[str], findings: Findings) -> list[Request]:
    source, requests = wanted.source, []
    for basin, group in source.groups(basins):
        try:
            paths = source.paths(basin)
            if len(paths) > MAX_FILES:
                raise InputError(
                    f"{source.file!r} matches {len(paths):,} files, and the limit is {MAX_FILES:,}; join them"
                )
            # Downloads come with notes and checksums, which a loose pattern matches too.
            paths = [path for path in paths if is_array(path)] or paths
            if is_table(paths[0]) and source.select:
                raise InputError("`select` is for NetCDF and Zarr; remove it, or use `where`")
            if file_name(paths[0]).lower().endswith((".tif", ".tiff")):
                raise InputError(
                    f"{file_name(paths[0])}: weather is not read from GeoTIFF; convert it to NetCDF"
                )
            requests.append(Request(wanted, tuple(group), paths))
        except InputError as fault:
            findings.error(f"{wanted.name}: {fault}", basin)
    return requests


def _read_tables(
    requests: Sequence[Request], basins: Mapping[str, Basin], folder: Path, findings: Findings, map: Map
) -> dict[tuple[Wanted, str], Stored]:
    served: dict[Wanted, list[Basin]] = {}
    for request in requests:
        served.setdefault(request.wanted, []).extend(basins[basin] for basin in request.basins)
    tasks: list[tuple[Wanted, Sequence[Basin], Path]] = []
    for wanted, group in served.items():
        for part in in_tasks(group) if wanted.source.per_basin else [group]:
            tasks.append((wanted, part, folder / f"table-{len(tasks)}"))
    stored: dict[tuple[Wanted, str], Stored] = {}
    for (wanted, _, _), (read, found) in zip(tasks, map(read_tables, tasks), strict=True):
        stored |= {(wanted, basin): one for basin, one in read.items()}
        findings.add(*found)
    return stored


def basin_forcing(
    forcing: Mapping[str, Any],
    basins: Sequence[Basin],
    *,
    covariates: Mapping[str, Any] | None = None,
    period: tuple[Any, Any] | None = None,
    dem: Files | str | Path | None = None,
    findings: Findings | None = None,
) -> dict[str, xr.Dataset]:
    """Build forcing by elevation band in this process, and return it by basin id.

    Parameters
    ----------
    forcing, covariates
        As in a recipe: names, and for each a path, a mapping of a source's keys, or a list of these
        to splice. An ``xarray.DataArray`` with a ``units`` attribute may stand for a path.
    period
        The first and last day.
    dem
        The DEM on which the basins' bands were drawn. Without it, all bands share the basin's cells.
    findings
        Takes the notes, which are otherwise logged.

    Returns
    -------
    dict
        Datasets with ``pr`` and ``pet`` (mm/day) and ``tas`` (degC) on (time, band), and every other
        variable as a basin mean on time.

    Raises
    ------
    InputError
        Listing every fault that was found.
    """
    found = Findings()
    with TemporaryDirectory() as scratch:
        with in_words():
            sources = TypeAdapter(Forcing).validate_python(_as_files(dict(forcing), Path(scratch)))
            slow = TypeAdapter(Covariates).validate_python(_as_files(dict(covariates or {}), Path(scratch)))
            days = TypeAdapter(Period | None).validate_python(period)
        files = None if dem is None else Files.model_validate(dem)
        jobs = read_forcing(sources, basins, Path(scratch), found, covariates=slow, period=days, dem=files)
        results = {basin: job() for basin, job in jobs.items()}
    found.add(*(finding for _, more in results.values() for finding in more))
    with reporting(findings) as report:
        report.add(*found.items)
    found.raise_errors()
    return {basin: dataset for basin, (dataset, _) in results.items() if dataset is not None}


def _as_files(given: Any, folder: Path, name: str = "") -> Any:
    """Put arrays in scratch files, so that they pass through the same checks as any download."""
    if isinstance(given, xr.DataArray):
        path = folder / f"array-{len(list(folder.iterdir()))}.nc"
        # ECMWF's names say how the values are dated.
        known = Description(str(given.name), "m").short_name in END_STAMPED
        usable = known and (name not in NAMES or not is_stand_in(name, (str(given.name),)))
        given.drop_encoding().rename(given.name if usable else name).to_netcdf(path)
        return str(path)
    if isinstance(given, dict):
        return {
            key: _as_files(part, folder, key if key == "elevation" else name or key)
            for key, part in given.items()
        }
    return [_as_files(part, folder, name) for part in given] if isinstance(given, list | tuple) else given
