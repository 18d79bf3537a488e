"""What every model offers. A model is its settings; all that it learns is returned as records."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from reconstruct.core.basin import Basin, Case
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Period
from reconstruct.core.records import Dataset
from reconstruct.core.settings import Method


class Model(Method):
    """A way to fit one model for each basin, in three stages that can each be a task.

    1. `prepare`, for each basin: calibrate a simulator, for instance.
    2. `fit_shared`, for each of `shared_parts`: learn from every basin's `sample` at once.
    3. `fit`, for each basin.

    Only `fit` and `predict` must be written. Each stage returns a record (see `core.records`), and names its
    class in the return annotation, by which the cache and a release make it again for the next stage.

    No stage reads forcing after the end of the year of the last training observation or of the
    glacier's last inventory or measured balance, whichever is later (see `fitting_view`).
    """

    kind: str

    def trains_networks(self) -> bool:
        """Tell whether `fit_shared` and `fit` can use a GPU."""
        return False

    def shared_parts(self) -> int:
        """Tell how many independent tasks the shared stage has."""
        return 0

    def calibrated(self) -> "Model | None":
        """Return the model whose calibration this one builds on, and which others may share."""
        return None

    def lighter(self, parts: int) -> "Model":
        """Return the model to fit to each of so many forcing products, whose flows are then averaged."""
        return self

    def prepare(self, case: Case, seed: int, base: Any = None) -> Any:
        """Do what needs no other basin. `base` is what `calibrated` has prepared, where the caller has it."""

    def sample(self, case: Case, prepared: Any) -> Any:
        """Return the compact part of one basin that the shared stage learns from."""

    def fit_shared(self, part: int, samples: Iterable[Any], seed: int) -> Any:
        """Fit one shared part. `samples` is read once, and its order does not change the result."""

    def fit(self, case: Case, prepared: Any, shared: Sequence[Any], seed: int) -> Any:
        """Fit one basin. `shared` may come from an earlier run that never saw this basin."""
        raise NotImplementedError

    def serves_ungauged(self) -> bool:
        """Tell whether `fit_ungauged` is written."""
        return False

    def donation(self, basin: Basin, fitted: Any) -> Any:
        """Return the compact part of a gauged basin's fit that ungauged basins may learn from."""

    def fit_ungauged(self, case: Case, donations: Sequence[Any], seed: int) -> Any:
        """Make the record that `fit` returns for a case without observations, from any number of donations.

        `predict` then needs no shared parts, and its ``held_out`` and ``member_nse`` are NaN.
        """
        raise NotImplementedError

    def pretrained_years(self, basin: Basin) -> list[Period]:
        """List the periods of this basin's own gauge that trained the model before it met the recipe."""
        return []

    def unlike_training(self, basin: Basin, forcing: Dataset) -> list[str]:
        """Say, in short phrases, how a basin differs from all those that pretrained the model."""
        return []

    def predict(self, basin: Basin, forcing: Dataset, fitted: Any, shared: Sequence[Any]) -> Dataset:
        """Simulate the whole of any forcing, without observations.

        Returns
        -------
        xarray.Dataset
            Finite, non-negative runoff in mm/day on the forcing's ``time``:

            - ``runoff`` (time): the best estimate;
            - ``held_out`` (time): on training years, the estimate of members that did not train on
              that year; NaN elsewhere;
            - ``members`` (member, time), and ``member_nse`` (member): their validation scores;
            - where a simulator gives them, ``share_rain``, ``share_snow`` and ``share_ice`` (time),
              which sum to one, and ``glacier_area_km2``, ``mass_balance_mm`` and ``ice_warming_degc`` (year).
        """
        raise NotImplementedError


def fitting_view(case: Case) -> Case:
    """Cut off the forcing that no fit may depend on, so that longer forcing leaves a fit as it was."""
    glacier = case.basin.glacier
    surveyed = [glacier.year or 0, *glacier.other_areas_km2, *glacier.mass_balance_mm] if glacier else []
    last = max([int(case.observed.years[-1]), *surveyed])
    return Case(case.basin, case.forcing.sel(time=slice(None, f"{last}-12-31")), case.observed)


def check_like_fitted(forcing: Dataset, basin: Basin, fitted_units: Mapping[str, str]) -> None:
    """Refuse band forcing that lacks a variable, a unit or a band that a saved model was fitted with."""
    if missing := ", ".join(name for name in fitted_units if name not in forcing):
        raise InputError(
            f"the model of basin {basin.id} was fitted with {missing}; add {missing} to the forcing"
        )
    for name, units in fitted_units.items():
        if (given := forcing[name].attrs.get("units", units)) != units:
            raise InputError(f"{name} is in {given}, but the model was fitted in {units}; convert it")
    if forcing.sizes.get("band") != len(basin.bands):
        raise InputError(f"basin {basin.id} needs forcing on its {len(basin.bands)} elevation bands")
