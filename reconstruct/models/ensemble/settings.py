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
_PRETRAINED_REVISION = 3


class Role(Settings):
    """One kind of network in the ensemble. It is trained from nothing, once for each fold.

    Attributes
    ----------
    inputs
        Forcing variables by name, or these groups:

        - ``weather`` and ``raw``: every forcing variable and covariate as a basin mean, transformed or as it
          is.
        - ``station``: precipitation and temperature.
        - ``season``: the time of year.
        - ``stores``: the snow, soil and recharge of two uncalibrated HBVs.
        - ``history``: the last three days of the role's precipitation, recharge and melt, and running means
          of those and of temperature.
        - ``lagged``: the variable and lag that correlate best with the training flow.
        - ``flow`` and ``states``: the calibrated simulator's flow, and its storages and fluxes.
    predicts
        The flow itself, the simulator's error, or the shares of recent precipitation, recharge and slow flow
        that become the day's flow.
    network
        Settings that differ from the model's network. A network of another ``kind`` takes only ``epochs`` and
        ``min_steps`` from the model's.
    effort
        A factor on the network's epochs.
    memory
        A factor on the length of the network's windows.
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
        The model of the simulator, as in a recipe. Its `folds` follow this model's.
    pretrained
        Whether a pretrained network is fine-tuned for each fold. True takes the package's weights, and a file
        takes your own.
    network
        The kind or the settings of the networks that are trained from nothing.
    roles
        What those networks read and predict. Ungauged basins use no role.
    folds
        Each member leaves out one of this many sets of training years. Those years stop its training, and
        give the errors behind the prediction interval.
    pooled
        Whether the roles are first trained across all basins. They then also read static attributes: climate,
        size, relief, ice, signatures of the training flow, and the recipe's ``attributes``, of which a
        missing one counts as the mean. Signatures that need a daily gauge are hidden a quarter of the time,
        so that the network learns to serve monthly gauges. A pooled network holds at most a million
        basin-days. In a larger recipe, each one trains on its own random share of the basins.
    tuning
        The epochs of fine-tuning on each basin alone. For a pretrained network each epoch is four updates,
        however long the record.
    climates
        Shifts of temperature, in degC, under which the networks take the simulator's response. For a role,
        three training windows in ten have their weather shifted, and their flow moved as the simulator's
        moves.
    blend
        Whether the simulator's own flow is part of the weighted mean.
    search
        The number of trials of Bayesian search for each network's settings.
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
