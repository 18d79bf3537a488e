"""What the writer is given: the description of a release, and each basin's results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from reconstruct.archive.manifest import AnalysisRecord, Fingerprints, Methods
from reconstruct.archive.metadata import Metadata
from reconstruct.core.errors import Finding

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from reconstruct.core.basin import Basin
    from reconstruct.core.periods import Observations, Split


@dataclass(frozen=True)
class BasinSummary:
    """Further columns of the basin table. One that is None for every basin is left out.

    `scores_from` says in words which fit is scored, if that is not the published one. `gauge_step` is
    for results that come without their observations.
    """

    grade: str | None = None
    pet_method: str | None = None
    baseflow_index: float | None = None
    recession_constant: float | None = None
    scores_from: str | None = None
    gauge_step: str | None = None
    grade_annual: str | None = None
    grade_floods: str | None = None
    grade_low_flows: str | None = None
    unlike_training: str | None = None
    ice_history: str | None = None
    forcing_drift: str | None = None


@dataclass(frozen=True, eq=False)
class BasinResults:
    """One basin's results.

    Attributes
    ----------
    daily, monthly : xarray.Dataset
        Discharge in m3/s on ``time`` and any further dimensions, with the same axes in every basin.
    yearly : xarray.Dataset
        Glacier area, mass balance and weather on ``year``.
    skill : pandas.DataFrame
        ``step``, ``period`` and ``series``, then the scores.
    observed, licensed : Observations
        Runoff in mm/day: the whole record, of which only the step is published, and the part that
        may be published under `license`.
    tables : mapping
        This basin's rows of further tables, by the table's name.
    """

    basin: "Basin"
    monthly: "xr.Dataset"
    daily: "xr.Dataset | None" = None
    yearly: "xr.Dataset | None" = None
    skill: "pd.DataFrame | None" = None
    summary: BasinSummary = field(default_factory=BasinSummary)
    split: "Split | None" = None
    observed: "Observations | None" = None
    licensed: "Observations | None" = None
    license: str | None = None
    source: str = ""
    tables: Mapping[str, "pd.DataFrame"] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class NewRelease:
    """A release that is yet to be written: all that it says beyond its basins' parts.

    Attributes
    ----------
    basins : sequence of str
        The ids that are published, in order. `missing` gives the reason for each that is not.
    inputs : mapping
        Each input file's checksum.
    run : dict
        The command's own record, as plain data.
    tables : mapping
        Whole tables, such as those of the `analysis`, by their path without ``.csv``.
    parent : str, optional
        The dataset whose catalog also lists this one, as it does its projections.
    carried : pandas.DataFrame, optional
        The user's own columns for the basin table, indexed by basin.
    """

    name: str
    basins: Sequence[str]
    metadata: Metadata = field(default_factory=Metadata)
    recipe: dict[str, Any] = field(default_factory=dict)
    inputs: Mapping[str, str] = field(default_factory=dict)
    fingerprints: Mapping[str, Fingerprints] = field(default_factory=dict)
    missing: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[Finding] = ()
    run: dict[str, Any] = field(default_factory=dict)
    tables: Mapping[str, "pd.DataFrame"] = field(default_factory=dict)
    analysis: AnalysisRecord | None = None
    parent: str | None = None
    carried: "pd.DataFrame | None" = None
    methods: Methods | None = None
