"""Any simulator feeding any network: ``coupled``, ``hybrid`` and ``lstm``."""

from collections.abc import Iterable, Sequence

from pydantic import Field, SerializeAsAny

from reconstruct.core.basin import Basin, Case
from reconstruct.core.records import Dataset
from reconstruct.models.conceptual import Calibration, Conceptual
from reconstruct.models.ensemble.records import EnsembleFit, Preparation, Sample
from reconstruct.models.ensemble.settings import CoupledSettings, Role
from reconstruct.models.hbv.model import Hbv
from reconstruct.models.networks.settings import Lstm, Member, Network


class Coupled(CoupledSettings):
    """Those settings with their stages, whose libraries load only when one of them runs."""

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

    def predict(
        self, basin: Basin, forcing: Dataset, fitted: EnsembleFit, shared: Sequence[Member]
    ) -> Dataset:
        from reconstruct.models.ensemble.stages import predict

        return predict(self, basin, forcing, fitted, shared)


class Hybrid(Coupled):
    """The default. Three unlike kinds of network and a calibrated HBV, whose errors partly cancel."""

    kind: str = "hybrid"
    base: SerializeAsAny[Conceptual] | None = Field(default_factory=lambda: Hbv(runs=3200))
    roles: tuple[Role, ...] = Field(
        (
            Role(inputs=("weather", "season", "flow", "states"), predicts="error", effort=0.7),
            Role(inputs=("weather", "season", "stores"), effort=1.6, memory=2),
            Role(
                inputs=("weather", "season", "stores", "history"),
                predicts="shares",
                network={"kind": "dense"},
            ),
        ),
        min_length=1,
    )
    folds: int = Field(6, ge=2, le=32)
    pooled: bool = True
    tuning: float = Field(8, ge=0)
    climates: tuple[float, ...] = (-2, 3)
    blend: bool = True


class PlainLstm(Coupled):
    """Networks that read the weather alone, with windows long enough to hold a snowpack."""

    kind: str = "lstm"
    network: SerializeAsAny[Network] = Field(default_factory=lambda: Lstm(window=256, warm_up=224, batch=16))
    roles: tuple[Role, ...] = Field((Role(inputs=("weather", "season")),), min_length=1)
    pooled: bool = True
