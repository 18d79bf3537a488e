"""The settings of a coupled model."""

from typing import Any, Literal, Self

from pydantic import Field, SerializeAsAny, StrictBool, ValidationInfo, field_validator, model_validator

from reconstruct.core.settings import Settings
from reconstruct.core.source import Files
from reconstruct.models.conceptual import Conceptual
from reconstruct.models.contract import Model
from reconstruct.models.networks.settings import Lstm, Network
from reconstruct.models.registry import model_from, network_from

#: The groups of inputs that come from the calibrated simulator.
SIMULATED = ("flow", "states")
#: Of the package's weights and of their fine-tuning. See `Method.revision`.
_PRETRAINED_REVISION = 2


class Role(Settings):
    """One kind of network in the ensemble.

    Attributes
    ----------
    inputs
        Forcing variables by name, and groups: "weather" (all forcing, transformed), "raw" (all of it as
        it is), "station" (precipitation and temperature), "season", "stores" (two uncalibrated HBVs),
        "lagged" (the variable and lag that correlate best with flow), "history" (lags and running means
        of the weather and stores), and the simulator's "flow" and "states".
    predicts
        The flow itself, the simulator's error, or the shares of recent water that become the day's flow.
    network
        Settings that differ from the model's network. Another ``kind`` keeps only its length of training.
    effort, memory
        Multiply the network's epochs, and the length of its windows.
    """

    inputs: tuple[str, ...] = Field(min_length=1)
    predicts: Literal["flow", "error", "shares"] = "flow"
    network: dict[str, Any] = Field(default_factory=dict)
    effort: float = Field(1, gt=0)
    memory: int = Field(1, ge=1)

    @property
    def simulated(self) -> bool:
        """Whether it needs the simulator."""
        return self.predicts == "error" or any(group in SIMULATED for group in self.inputs)

    @property
    def groups(self) -> tuple[str, ...]:
        """All that must be computed for it."""
        return (*self.inputs, *["water"] * (self.predicts == "shares"))

    def on_months(self) -> "Role":
        """Monthly forcing fills no storages to take shares of, so such a role becomes a plain one there."""
        plain = Role(inputs=tuple(group for group in self.inputs if group != "history") or self.inputs)
        return plain if self.predicts == "shares" else self

    def adapted(self, network: Network) -> Network:
        """Make the role's network from the model's. Longer windows come in smaller batches."""
        if self.network:
            same = self.network.get("kind", network.kind) == network.kind
            kept = network.model_dump(include=None if same else {"epochs", "min_steps"})
            network = network_from(kept | self.network)
        return network.model_copy(
            update={
                "epochs": network.epochs * self.effort,
                "window": network.window * self.memory,
                "warm_up": network.warm_up * self.memory,
                "batch": max(network.batch // self.memory, 1),
            }
        )


class CoupledSettings(Model):
    """An ensemble with one network for each role and fold, which may read a calibrated simulator.

    Attributes
    ----------
    base
        The simulator's model, as in a recipe. Its `folds` follow this model's.
    pretrained
        Fine-tune a pretrained network for each fold: the package's, or those of a file.
    network, roles
        The kind or settings of networks that are trained from nothing, and what they read and predict.
    folds
        Each member leaves out one of this many sets of training years, which stop its training and give
        the errors behind the prediction interval.
    pooled
        Train the roles across all basins first. They then read each basin's static attributes too.
    tuning
        Epochs of fine-tuning a pooled network on each basin alone. Pretrained ones take four updates each.
    climates
        Shifts of temperature, in degC, under which the networks also learn the simulator's response.
    blend
        Let the simulator's own flow be part of the weighted mean.
    search
        Trials of Bayesian search for each network's settings. Default: none.
    """

    revision = 1

    kind: str = "coupled"
    base: SerializeAsAny[Conceptual] | None = None
    pretrained: StrictBool | Files = False
    network: SerializeAsAny[Network] = Field(default_factory=Lstm)
    roles: tuple[Role, ...] = ()
    folds: int = Field(4, ge=2, le=32)
    pooled: bool = False
    tuning: float = Field(0, ge=0)
    climates: tuple[float, ...] = ()
    blend: bool = False
    search: int = Field(0, ge=0)

    @field_validator("base", "network", mode="before")
    @classmethod
    def _complete(cls, given: Any, info: ValidationInfo) -> Any:
        """Read a name or a mapping, whose settings change this kind's defaults and keep the rest."""
        default = cls.model_fields[str(info.field_name)].get_default(call_default_factory=True)
        if (
            isinstance(given, dict)
            and default is not None
            and given.get("kind", default.kind) == default.kind
        ):
            given = {"kind": default.kind} | default.model_dump(exclude_unset=True) | given
        return given and (model_from if info.field_name == "base" else network_from)(given, info.context)

    @model_validator(mode="after")
    def _roles_can_be_filled(self) -> Self:
        if not self.roles and not self.pretrained:
            raise ValueError("the model has no network: give `roles`, or `pretrained: true`")
        if self.base is None and (self.blend or any(role.simulated for role in self.roles)):
            raise ValueError("these roles read a simulator: name one as `base`, such as hbv")
        for role in self.roles:
            role.adapted(self.network)
        return self

    def revisions(self) -> list[int]:
        parts = [self.base, *(role.adapted(self.network) for role in self.roles)]
        revisions = [number for part in parts if part for number in part.revisions()]
        return super().revisions() + revisions + [_PRETRAINED_REVISION] * bool(self.pretrained)

    def trains_networks(self) -> bool:
        return True

    def shared_parts(self) -> int:
        return self.folds * len(self.roles) if self.pooled else 0

    def calibrated(self) -> Conceptual | None:
        return self.base and self.base.model_copy(update={"folds": self.folds})
