"""Any simulator feeding any network: ``coupled``, ``hybrid`` and ``lstm``."""

from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import Field, SerializeAsAny, StrictBool, model_validator

from reconstruct.core.basin import Basin, Case
from reconstruct.core.periods import Period
from reconstruct.core.records import Dataset
from reconstruct.core.source import Files
from reconstruct.models.conceptual import Calibration, Conceptual
from reconstruct.models.ensemble.records import EnsembleFit, Preparation, Sample
from reconstruct.models.ensemble.settings import CoupledSettings, Role
from reconstruct.models.hbv.model import Hbv
from reconstruct.models.networks.settings import Lstm, Member, Network
from reconstruct.models.pretrained.records import Donation


class Coupled(CoupledSettings):
    """Any simulator feeding any network. The libraries of its stages load only when one of them runs."""

    def prepare(self, case: Case, seed: int, base: Calibration | None = None) -> Preparation:
        from reconstruct.models.ensemble.stages import prepare

        return prepare(self, case, seed, base)

    def sample(self, case: Case, prepared: Preparation) -> Sample:
        from reconstruct.models.ensemble.stages import sample

        return sample(self, case, prepared)

    def fit_shared(self, part: int, samples: Iterable[Sample], seed: int) -> Member:
        from reconstruct.models.ensemble.stages import fit_candidates

        return fit_candidates(self, part, samples, seed)[0]

    def fit(self, case: Case, prepared: Preparation, shared: Sequence[Member], seed: int) -> EnsembleFit:
        from reconstruct.models.ensemble.stages import fit

        return fit(self, case, prepared, shared, seed)

    def serves_ungauged(self) -> bool:
        return bool(self.pretrained)

    def donation(self, basin: Basin, fitted: EnsembleFit) -> Donation | None:
        return fitted.tuned.donation if fitted.tuned else None

    def fit_ungauged(self, case: Case, donations: Sequence[Donation], seed: int) -> EnsembleFit:
        from reconstruct.models.ensemble.ungauged import fit_ungauged

        return fit_ungauged(self, case, donations, seed)

    def pretrained_years(self, basin: Basin) -> list[Period]:
        from reconstruct.models.pretrained.training_set import years_of_gauge

        return years_of_gauge(self.pretrained, basin) if self.pretrained else []

    def unlike_training(self, basin: Basin, forcing: Dataset) -> list[str]:
        from reconstruct.models.pretrained.training_set import differences

        return differences(self.pretrained, basin, forcing) if self.pretrained else []

    def predict(
        self, basin: Basin, forcing: Dataset, fitted: EnsembleFit, shared: Sequence[Member]
    ) -> Dataset:
        from reconstruct.models.ensemble.stages import predict

        return predict(self, basin, forcing, fitted, shared)


class Hybrid(Coupled):
    """The default: pretrained networks, fine-tuned for each basin and blended with a calibrated HBV.

    Settings for a `network`, or a `search`, add networks that learn HBV's error from the recipe's basins.
    `roles` adds other networks. With several forcing products, each product gets half of the runs and 60%
    of the fine-tuning.
    """

    kind: str = "hybrid"
    base: SerializeAsAny[Conceptual] | None = Field(
        default_factory=lambda: Hbv(runs=1280, criteria=("nse", "nse_sqrt", "kge"))
    )
    pretrained: StrictBool | Files = True
    pooled: bool = True
    tuning: float = Field(8, ge=0)
    climates: tuple[float, ...] = (-2, 3)
    blend: bool = True

    @model_validator(mode="before")
    @classmethod
    def _give_a_network_a_role(cls, given: Any) -> Any:
        if isinstance(given, dict) and ("network" in given or given.get("search")):
            return {
                "roles": [{"inputs": ["weather", "season", "flow", "states"], "predicts": "error"}]
            } | given
        return given

    def lighter(self, parts: int) -> "Hybrid":
        if parts < 2 or self.base is None:
            return self
        base = self.base.model_copy(update={"runs": max(self.base.runs // 2, 64)})
        return self.model_copy(update={"base": base, "tuning": 0.6 * self.tuning})


class PlainLstm(Coupled):
    """Networks that read the weather alone, with windows long enough to hold a snowpack."""

    kind: str = "lstm"
    network: SerializeAsAny[Network] = Field(default_factory=lambda: Lstm(window=256, warm_up=224, batch=16))
    roles: tuple[Role, ...] = Field((Role(inputs=("weather", "season")),), min_length=1)
    pooled: bool = True
