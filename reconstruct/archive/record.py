"""What the writer is given: the description of a release, and each basin's results."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, field_validator, model_validator

from reconstruct.core.errors import Finding
from reconstruct.core.settings import Settings

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from reconstruct.core.basin import Basin
    from reconstruct.core.periods import Observations, Split


class Author(Settings):
    """A person or an organisation. A bare string is the name.

    A person is named "Family, Given", and has ``kind: person`` or an ORCID.
    """

    name: str = Field(pattern=r"\w")
    kind: Literal["person", "organisation"] | None = None
    affiliation: str = ""
    orcid: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @field_validator("orcid")
    @classmethod
    def _orcid_address(cls, orcid: str) -> str:
        found = re.search(r"(\d{4}-){3}\d{3}[\dX]$", orcid.strip())
        if orcid and not found:
            raise ValueError("an ORCID looks like 0000-0000-0000-0000")
        return f"https://orcid.org/{found[0]}" if found else ""


class Metadata(Settings):
    """The recipe's ``metadata`` section: what a data repository asks for."""

    title: str = ""
    summary: str = ""
    license: str = ""
    authors: tuple[Author, ...] = ()
    citation: str = ""
    doi: str = ""
    url: str = ""
    #: Also write each store as a NetCDF file.
    netcdf: bool = False

    @field_validator("authors", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return [given] if isinstance(given, str | dict) else given

    @field_validator("doi")
    @classmethod
    def _bare_doi(cls, doi: str) -> str:
        found = re.search(r"10\.\d{4,9}(\.\d+)*/\S+$", doi.strip())
        if doi and not found:
            raise ValueError("a DOI looks like 10.1234/name")
        return found[0] if found else ""


@dataclass(frozen=True, eq=False)
class BasinRecord:
    """One basin's results.

    Attributes
    ----------
    daily, monthly : xarray.Dataset
        Discharge in m3/s on ``time`` and any further dimensions, with the same axes in every basin.
    yearly : xarray.Dataset
        Glacier area, mass balance and weather on ``year``.
    skill : pandas.DataFrame
        ``step``, ``period`` and ``series``, then the scores.
    summary : mapping
        Further columns of the basin table, such as ``grade``.
    observed, licensed : Observations
        Runoff in mm/day: the whole record, of which only the trend is published, and the part that
        may be published under `license`.
    tables : mapping
        This basin's rows of further tables, by the table's name.
    """

    basin: "Basin"
    monthly: "xr.Dataset"
    daily: "xr.Dataset | None" = None
    yearly: "xr.Dataset | None" = None
    skill: "pd.DataFrame | None" = None
    summary: Mapping[str, Any] = field(default_factory=dict)
    split: "Split | None" = None
    observed: "Observations | None" = None
    licensed: "Observations | None" = None
    license: str | None = None
    source: str = ""
    tables: Mapping[str, "pd.DataFrame"] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Release:
    """All that a release says beyond its basins' results.

    Attributes
    ----------
    basins : sequence of str
        The ids that are published, in order. `missing` gives the reason for each that is not.
    inputs : mapping
        Each input file's checksum.
    fingerprints : mapping
        For each basin, a digest of each thing that its values depend on, by that thing's name.
        They choose the version and explain changes.
    extra : dict
        Kept in the manifest as ``run``.
    parent : str, optional
        The dataset whose catalog also lists this one, as it does its projections.
    """

    name: str
    basins: Sequence[str]
    metadata: Metadata = field(default_factory=Metadata)
    recipe: dict[str, Any] = field(default_factory=dict)
    inputs: Mapping[str, str] = field(default_factory=dict)
    fingerprints: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    missing: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[Finding] = ()
    extra: dict[str, Any] = field(default_factory=dict)
    tables: Mapping[str, "pd.DataFrame"] = field(default_factory=dict)
    parent: str | None = None
