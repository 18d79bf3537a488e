"""Zarr stores that are put together from chunks, each of which holds one basin's whole series.

A basin's chunks are compressed in its own task and reused while it does not change, so the writer only
copies bytes. The stores are Zarr format 2, consolidated and unsharded: that is what opens through a plain
web server, and in GDAL.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numcodecs import Blosc, blosc

from reconstruct.archive.published import Published
from reconstruct.archive.variables import ATTRIBUTES, BITS
from reconstruct.core.errors import ReconstructError
from reconstruct.core.flags import FLAG_DTYPE

CODEC = Blosc("zstd", clevel=1, shuffle=Blosc.SHUFFLE)
# Blosc's own threads finish blocks in any order, which would give equal values unequal checksums.
blosc.use_threads = False

#: A chunk spans these dimensions, in this order, and one step of any other.
_WHOLE = ("member", "realisation", "time", "year")
_TIME_ENCODING = {"units": "days since 1900-01-01", "calendar": "proleptic_gregorian", "dtype": "int32"}


@dataclass(frozen=True)
class StoredVariable:
    """A variable's dimensions after ``basin``, and its CF attributes."""

    dims: list[str]
    attrs: dict[str, Any]


@dataclass(frozen=True, eq=False)
class PackedStore:
    """One basin's share of a store. The keys of its compressed `chunks` have ``{}`` for its position."""

    axes: dict[str, np.ndarray | list[str]]
    variables: dict[str, StoredVariable]
    chunks: dict[str, np.ndarray]


def pack_store(dataset: xr.Dataset) -> PackedStore:
    """Compress one basin's variables, and note their axes and attributes."""
    variables, chunks = {}, {}
    for name in map(str, dataset):
        variable = dataset.variables[name]
        outer = [str(dim) for dim in variable.dims if dim not in _WHOLE]
        dims = outer + [dim for dim in _WHOLE if dim in variable.dims]
        values: np.ndarray = np.ascontiguousarray(variable.transpose(*dims), _dtype(name))
        variables[name] = StoredVariable(dims, ATTRIBUTES.get(name) or variable.attrs)
        for index in np.ndindex(values.shape[: len(outer)]):
            key = "".join(f".{i}" for i in (*index, *[0] * (len(dims) - len(outer))))
            chunks[f"{name}/{{}}{key}"] = np.frombuffer(CODEC.encode(values[index]), np.uint8)
    axes = {str(dim): _plain_axis(dataset[dim].to_numpy()) for dim in dataset.dims}
    return PackedStore(axes, variables, chunks)


def _dtype(name: str) -> type:
    return FLAG_DTYPE if name in BITS else np.float32


def _plain_axis(labels: np.ndarray) -> np.ndarray | list[str]:
    if labels.dtype.kind == "M":
        labels = labels.astype("datetime64[D]")
    return labels.astype(np.int32) if labels.dtype.kind in "Miu" else [str(label) for label in labels]


class StoreLayout:
    """The axes and variables of one store, gathered from its basins."""

    def __init__(self) -> None:
        self.axes: dict[str, Any] = {}
        self.variables: dict[str, StoredVariable] = {}

    def add(self, packed: PackedStore, position: int, basin: str) -> Iterator[tuple[str, memoryview]]:
        """Take in one basin, and yield its chunks under their keys."""
        for dim, labels in packed.axes.items():
            if not np.array_equal(self.axes.setdefault(dim, labels), labels):
                raise ReconstructError(
                    f"basin {basin}: its {dim} axis differs from that of the basins before it; "
                    "set `period` to days that the forcing of every basin covers"
                )
        self.variables |= packed.variables
        for key, chunk in packed.chunks.items():
            yield key.format(position), chunk.data

    def metadata(self, basins: pd.DataFrame, attributes: dict[str, str]) -> dict[str, bytes]:
        """Return the store's other files: coordinates and descriptions. An absent chunk reads as NaN."""
        import zarr

        axes = {dim: np.asarray(labels) for dim, labels in self.axes.items()}
        axes["basin"] = basins["basin"].to_numpy(str)
        encoding: dict[str, Any] = {name: {"_FillValue": None} for name in ("area_km2", "lat", "lon")}
        coordinates = {name: ("basin", basins[name].to_numpy(float), ATTRIBUTES[name]) for name in encoding}
        on_basin = " ".join(coordinates)
        if "time" in axes:
            axes["time"] = axes["time"].astype("datetime64[D]").astype("datetime64[ns]")
            encoding["time"] = _TIME_ENCODING | {"chunks": len(axes["time"])}
        coordinates |= {dim: (dim, labels, ATTRIBUTES.get(dim, {})) for dim, labels in axes.items()}
        files: dict[str, Any] = {}
        store = zarr.storage.MemoryStore(files)
        xr.Dataset(coords=coordinates, attrs=attributes).to_zarr(
            store, zarr_format=2, consolidated=False, encoding=encoding
        )
        group = zarr.open_group(store, mode="r+", zarr_format=2)
        del group.attrs["coordinates"]
        for name, variable in self.variables.items():
            dims = ["basin", *variable.dims]
            group.create_array(
                name,
                shape=[len(axes[dim]) for dim in dims],
                chunks=tuple(len(axes[dim]) if dim in _WHOLE else 1 for dim in dims),
                dtype=_dtype(name),
                compressors=CODEC,
                # A fill value would make xarray read the flags as floats.
                fill_value=None if name in BITS else np.nan,
                attributes={key: np.asarray(value).tolist() for key, value in variable.attrs.items()}
                | {"coordinates": on_basin, "_ARRAY_DIMENSIONS": dims},
            )
        zarr.consolidate_metadata(store, zarr_format=2)
        # xarray writes the coordinates in an order that differs from one process to the next.
        return {key: files[key].to_bytes() for key in sorted(files)}


class StoreReader:
    """One store of a release, read basin by basin, and only from files that match their checksums.

    Zarr alone would read a lost chunk as NaN, and takes several times as long over each.
    """

    def __init__(self, release: Published, step: str) -> None:
        self._release, self._step = release, step
        self._chunks: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self._descriptions = []
        basins = list(release.description.basins)
        for path in release.description.files:
            if path.startswith(f"{step}.zarr/"):
                *_, name, key = path.split("/")
                if name in release.description.stores[step] and not key.startswith("."):
                    self._chunks[basins[int(key.partition(".")[0])]][name].append(path)
                else:
                    self._descriptions.append(path)

    @cached_property
    def dataset(self) -> xr.Dataset:
        """The lazy store, for its axes."""
        for path in self._descriptions:
            self._release.read(path)
        return self._release.store(self._step)

    def checksums(self, basin: str) -> dict[str, list[str]]:
        """Return the checksums of each variable that a basin has."""
        files = self._release.description.files
        return {name: [files[path] for path in paths] for name, paths in self._chunks[basin].items()}

    def series(self, name: str, basin: str) -> xr.Variable | None:
        """Return one basin's values of a variable, or None if it has none."""
        if name not in self._chunks[basin]:
            return None
        stored = self.dataset.variables[name]
        values: np.ndarray = np.empty(stored.shape[1:], _dtype(name))
        outer = sum(dim not in _WHOLE for dim in stored.dims[1:])
        for path in self._chunks[basin][name]:
            index = tuple(map(int, path.rpartition("/")[2].split(".")[1 : 1 + outer]))
            CODEC.decode(self._release.read(path), out=values[index])
        return xr.Variable(stored.dims[1:], values, fastpath=True)
