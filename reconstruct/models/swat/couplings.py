"""The BiLSTM alone and its three couplings with SWAT, as they were compared in the Astore basin."""

from typing import Any

from pydantic import Field, SerializeAsAny, model_validator

from reconstruct.models.conceptual import Conceptual
from reconstruct.models.coupled import Coupled
from reconstruct.models.ensemble.settings import Role
from reconstruct.models.networks.bilstm_settings import BiLstm
from reconstruct.models.networks.settings import Network
from reconstruct.models.swat.model import Swat

#: The five models of that comparison.
COMPARED = ("swat", "bilstm", "swat-bilstm", "swat-bilstm-lagged", "swat-bilstm-flow")


def _correcting(*inputs: str) -> Any:
    """Predict the simulator's error, so that training starts from its skill and not from none."""
    return Field((Role(inputs=(*inputs, "flow"), predicts="error"),), min_length=1)


class LaggedBiLstm(Coupled):
    """A BiLSTM on the one lagged input that correlates best with the training flow."""

    kind: str = "bilstm"
    network: SerializeAsAny[Network] = Field(default_factory=BiLstm)
    roles: tuple[Role, ...] = Field((Role(inputs=("lagged",)),), min_length=1)


class SwatBiLstm(LaggedBiLstm):
    """Simulated flow with precipitation and temperature."""

    kind: str = "swat-bilstm"
    base: SerializeAsAny[Conceptual] | None = Field(default_factory=Swat)
    roles: tuple[Role, ...] = _correcting("pr", "tas")

    @model_validator(mode="before")
    @classmethod
    def _validate_the_default_base(cls, given: Any) -> Any:
        """Only validation hands a simulator the recipe's DEM and land cover."""
        return {"base": "swat"} | given if isinstance(given, dict) else given


class SwatBiLstmLagged(SwatBiLstm):
    """Simulated flow with the selected lagged input."""

    kind: str = "swat-bilstm-lagged"
    roles: tuple[Role, ...] = _correcting("lagged")


class SwatBiLstmFlow(SwatBiLstm):
    """Simulated flow alone."""

    kind: str = "swat-bilstm-flow"
    roles: tuple[Role, ...] = _correcting()
