"""Build every basin's forcing: through workers and scratch files, or in one plain call."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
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
from reconstruct.forcing.arrays import ArrayReader
from reconstruct.forcing.assembly import BasinJob
from reconstruct.forcing.dated_tables import read_tables
from reconstruct.forcing.series import StoredSeries
from reconstruct.forcing.settings import Covariates, Forcing, Sources
from reconstruct.forcing.sources import NamedSource, SourceFiles, about
from reconstruct.io.grids.products import END_STAMPED, NAMES, Description, is_stand_in
from reconstruct.io.kinds import is_array, is_table
from reconstruct.io.messages import in_words, reporting

MAX_FILES = 200_000


def read_forcing(
    forcing: Sources,
    basins: Sequence[Basin],
    folder: Path,
    findings: Findings,
    *,
    covariates: Sources | None = None,
    period: Period | None = None,
    partly: bool = False,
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
    partly
        Whether the variables may cover only a part of `period`.
    dem
        The DEM on which the basins' bands were drawn.
    map
        Runs the tasks. Use processes, because HDF5 holds one lock for all threads.
    """
    covariates, report = covariates or {}, Findings()
    for name in forcing.keys() & covariates.keys():
        report.error(f"{name} is in both `forcing` and `covariates`; keep one")
    sources, by_id = {**forcing, **covariates, **forcing}, {basin.id: basin for basin in basins}
    named = {name: [NamedSource(name, *source) for source in enumerate(sources[name])] for name in sources}
    files = [group for source in chain(*named.values()) for group in _files_of(source, list(by_id), report)]
    banded = frozenset(["pr", "pet", *(["tas"] if "tas" in forcing else ["tasmin", "tasmax"])])
    reader = ArrayReader(by_id, banded, frozenset(covariates), dem, folder, report, map)
    # A splice is adjusted on its whole overlap, inside the period or not.
    periods = {name: period if len(listed) == 1 else None for name, listed in sources.items()}
    stored = reader.read([group for group in files if is_array(group.paths[0])], periods)
    stored |= _read_tables([group for group in files if is_table(group.paths[0])], by_id, folder, report, map)
    findings.add(*report.items)
    errors, jobs = report.errors, {}
    for basin in basins:
        whole = {
            name: [(part.source, stored[part, basin.id]) for part in parts]
            for name, parts in named.items()
            if all((part, basin.id) in stored for part in parts)
        }
        faults = tuple(error for error in errors if error.basin in (None, basin.id))
        jobs[basin.id] = BasinJob(basin, whole, banded, reader.covariates, period, faults, partly)
    return jobs


def _files_of(named: NamedSource, basins: list[str], findings: Findings) -> Iterator[SourceFiles]:
    for owner, group in named.source.groups(basins):
        with about(named.name, findings, owner):
            paths = named.source.paths(owner)
            if len(paths) > MAX_FILES:
                many = f"{named.source.file!r} matches {len(paths):,} files"
                raise InputError(f"{many}, and the limit is {MAX_FILES:,}; join them")
            # Downloads come with notes and checksums, which a loose pattern matches too.
            paths = [path for path in paths if is_array(path)] or paths
            if is_table(paths[0]) and named.source.select:
                raise InputError("`select` is for NetCDF and Zarr; remove it, or use `where`")
            if is_table(paths[0]) and named.source.start:
                raise InputError("`start` is for grids and arrays; remove it, and give the table its dates")
            yield SourceFiles(named, group, paths, owner)


def _read_tables(
    tables: Sequence[SourceFiles], basins: Mapping[str, Basin], folder: Path, findings: Findings, map: Map
) -> dict[tuple[NamedSource, str], StoredSeries]:
    served: dict[NamedSource, list[Basin]] = {}
    for files in tables:
        served.setdefault(files.named, []).extend(basins[basin] for basin in files.basins)
    tasks: list[tuple[NamedSource, Sequence[Basin], Path]] = []
    for named, group in served.items():
        for part in in_tasks(group) if named.source.per_basin else [group]:
            tasks.append((named, part, folder / f"table-{len(tasks)}"))
    stored: dict[tuple[NamedSource, str], StoredSeries] = {}
    for (named, _, _), (by_basin, more) in zip(tasks, map(read_tables, tasks), strict=True):
        stored |= {(named, basin): series for basin, series in by_basin.items()}
        findings.add(*more)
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
    basins
        The basins with their elevation bands, from ``reconstruct.basins.load.load_basins``.
    period
        The first and last day. By default, each basin gets all the days that its variables share.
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
        Listing every fault: unreadable files, unknown or implausible units, gaps, or basins off a grid.
    """
    gathered = Findings()
    with TemporaryDirectory() as scratch:
        with in_words():
            sources = TypeAdapter(Forcing).validate_python(_as_files(dict(forcing), Path(scratch)))
            slow = TypeAdapter(Covariates).validate_python(_as_files(dict(covariates or {}), Path(scratch)))
            days = TypeAdapter(Period | None).validate_python(period)
        files = None if dem is None else Files.model_validate(dem)
        jobs = read_forcing(sources, basins, Path(scratch), gathered, covariates=slow, period=days, dem=files)
        results = {basin: job() for basin, job in jobs.items()}
    gathered.add(*(finding for _, more in results.values() for finding in more))
    with reporting(findings) as report:
        report.add(*gathered.items)
    gathered.raise_errors()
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
