"""``model: hbv``."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import Field

from reconstruct.core.basin import Basin, Case
from reconstruct.core.periods import Period, span
from reconstruct.core.records import Dataset
from reconstruct.models.conceptual import Calibration, Conceptual
from reconstruct.models.hbv.history import HeldIce

if TYPE_CHECKING:
    from reconstruct.models.hbv.simulator import HBV

#: Calibration repeats the spin-up thousands of times, so it gets a shorter one than a published series.
_CALIBRATION_SPIN_UP_YEARS = 3


@dataclass(frozen=True)
class HbvSetup:
    """The training period and every parameter, so that a saved model outlives a change of defaults.

    `ice` is the history that the basin's glacier keeps to. Models of format 1 have none.
    """

    reference: Period
    free: list[str]
    fixed: dict[str, float]
    ice: HeldIce | None = None


class Hbv(Conceptual):
    """The HBV-light model, with glaciers whose area follows their mass.

    Attributes
    ----------
    splits : tuple of str
        What divides the elevation bands, beside ice. ``cover`` is land cover. ``zones`` gives a basin with
        three bands or fewer about five units of warmer and colder ground, so that snow melts out gradually
        even where the relief is unknown. ``aspect`` can help in steep basins, but it triples the number of
        units. Ice is always cut every 250 m.
    free : tuple of str, optional
        The parameters to calibrate. By default they are all that have an effect in the basin, except ``CFR``,
        ``Cet``, ``Pelev``, ``Telev`` and ``KSI``.
    fixed : dict
        Values for parameters that are not calibrated.
    mean_pet : bool
        Use calendar-day means of PET, corrected by ``Cet``, in place of each day's value, as in HBV-light.
    """

    revision = 2
    starts_anywhere = True

    kind: Literal["hbv"] = "hbv"
    splits: tuple[Literal["cover", "aspect", "zones"], ...] = ("zones",)
    free: tuple[str, ...] | None = Field(None, min_length=1)
    fixed: dict[str, float] = Field(default_factory=dict)
    mean_pet: bool = False

    def describe(self, case: Case) -> HbvSetup:
        from reconstruct.models.hbv.parameters import PARAMETERS

        simulator = self.build(case.basin, case.forcing, span(case.observed), None)
        free, ice = simulator.space.names, simulator.known_ice.unheld() if simulator.units.ice_mm else None
        fixed = {name: self.fixed.get(name, p.default) for name, p in PARAMETERS.items() if name not in free}
        return HbvSetup(span(case.observed), free, fixed, ice)

    def prepare(self, case: Case, seed: int, base: Any = None) -> Calibration:
        fitted = super().prepare(case, seed, base)
        return replace(fitted, description=self.hold_ice(case, fitted.description, fitted.parameters))

    def hold_ice(self, case: Case, description: HbvSetup, parameters: np.ndarray) -> HbvSetup:
        """Make the ice of some parameter sets keep to its known history under the case's forcing."""
        if description.ice is None:
            return description
        simulator = self.build(case.basin, case.forcing, None, description)
        return replace(description, ice=simulator.hold_ice(parameters))

    def build(
        self,
        basin: Basin,
        forcing: Dataset,
        period: Period | None,
        description: HbvSetup | None,
        moving_ice: bool = True,
    ) -> "HBV":
        from reconstruct.models.hbv.simulator import HBV, SPIN_UP_YEARS

        return HBV(
            basin,
            forcing,
            period,
            free=(description or self).free,
            fixed=(description or self).fixed,
            splits=self.splits,
            reference=description.reference if description else period,
            mean_pet=self.mean_pet,
            moving_ice=moving_ice,
            history=description.ice if description else None,
            spin_up_years=_CALIBRATION_SPIN_UP_YEARS if period else SPIN_UP_YEARS,
        )

    def drift(self, basin: Basin, forcing: Dataset, fitted: Calibration, runoff: np.ndarray) -> np.ndarray:
        """Return what the ice's history, beside ice of the inventory's area, adds to the flow."""
        if basin.glacier is None:
            return super().drift(basin, forcing, fitted, runoff)
        still = self.build(basin, forcing, None, self.restored(fitted.description), moving_ice=False)
        return runoff - still(fitted.parameters)

    def network_inputs(self, details: Dataset, fitted: Calibration, scale: float) -> dict[str, np.ndarray]:
        mm = {str(name): values.to_numpy() for name, values in details.items()}
        mm["melt"] = mm["snowmelt"] + mm["glacier_snowmelt"]
        flows = ("runoff", "quick_flow", "slow_flow", "recharge", "melt", "ice_melt", "glacier_flow")
        calibrated = dict(zip(fitted.names, fitted.parameters.T[:, :, None], strict=True))
        capacity = (self.restored(fitted.description).fixed | calibrated)["FC"]
        return {name: np.sqrt(mm[name] / scale) for name in flows} | {
            "rain": np.sqrt(mm["rain"] + mm["glacier_rain"]),
            "evaporation": mm["evaporation"],
            "snow": np.log1p(mm["snow"]),
            "soil": mm["soil"] / capacity,
            "snow_cover": mm["snow_cover"],
        }
