"""What every model offers. A model is its settings; all that it learns is returned as plain data."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from reconstruct.core.basin import Basin, Case
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Period
from reconstruct.core.settings import Method
from reconstruct.core.state import State

if TYPE_CHECKING:
    import xarray as xr

    from reconstruct.core.simulator import Simulator


class Model(Method):
    """A way to fit one model for each basin, in three stages that can each be a task.

    1. `prepare`, for each basin: calibrate a simulator, for instance.
    2. `fit_shared`, for each of `shared_parts`: learn from every basin's `sample` at once.
    3. `fit`, for each basin.

    No stage reads forcing after the end of the year of the last training observation or of the
    glacier inventory, whichever is later (see `fitting_view`).
    """

    kind: str

    def simulator(self, basin: Basin, forcing: "xr.Dataset", period: Period | None = None) -> "Simulator":
        """Set up the simulator inside this model, to give the days of `period`."""
        raise InputError(f"model {self.kind} has no simulator; name one that has, such as hbv")

    def shared_parts(self) -> int:
        """Tell how many independent tasks the shared stage has."""
        return 0

    def calibrated(self) -> "Model | None":
        """Return the model whose calibration this one builds on, and which others may share."""
        return None

    def prepare(self, case: Case, seed: int, base: State | None = None) -> State:
        """`base` is what `calibrated` has prepared for this case and seed, where the caller has it."""
        return {}

    def sample(self, case: Case, prepared: State) -> State:
        """Return the compact part of one basin that the shared stage learns from."""
        return {}

    def fit_shared(self, part: int, samples: Iterable[State], seed: int) -> State:
        """Fit one shared part. `samples` is read once, and its order does not change the result."""
        return {}

    def fit(self, case: Case, prepared: State, shared: Sequence[State], seed: int) -> State:
        """Fit one basin. `shared` may come from an earlier run that never saw this basin."""
        raise NotImplementedError

    def predict(
        self, basin: Basin, forcing: "xr.Dataset", fitted: State, shared: Sequence[State]
    ) -> "xr.Dataset":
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
              which sum to one, and ``glacier_area_km2`` and ``mass_balance_mm`` (year).
        """
        raise NotImplementedError


def fitting_view(case: Case) -> Case:
    """Cut off the forcing that no fit may depend on, so that longer forcing leaves a fit as it was."""
    glacier = case.basin.glacier
    last = max(int(case.observed.years[-1]), glacier.year if glacier and glacier.year else 0)
    return Case(case.basin, case.forcing.sel(time=slice(None, f"{last}-12-31")), case.observed)


def check_like_fitted(forcing: "xr.Dataset", basin: Basin, fitted_units: Mapping[str, str]) -> None:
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
