"""The recipe's ``forecast`` section."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from reconstruct.core.settings import Settings, suggestion
from reconstruct.forcing.settings import Forcing, ForcingSource
from reconstruct.models.networks.settings import TrainingSettings

#: Stands for the code in a model's hashes. Raise it whenever the same inputs come to train another model.
FORECAST_REVISION = 1
#: The prefix marks the variants that forecast baseflow and quick flow apart.
VARIANTS = ("transformer", "lstm", "ann", "bs-former", "bs-lstm", "bs-ann")

#: What a model is trained on after each issue day: nothing, past forecasts, or the weather that came.
FutureWeather = Literal["none", "archived", "recorded"]


def _variants(given: Any) -> Any:
    listed = given if isinstance(given, list | tuple) else [given]
    names = [str(name).lower().replace("_", "-").replace("bs-transformer", "bs-former") for name in listed]
    for name in names:
        if name not in VARIANTS:
            raise ValueError(f"unknown forecast model {name!r}: {suggestion(name, list(VARIANTS))}")
    return list(dict.fromkeys(names))


class ForecastNetwork(TrainingSettings):
    """The size of the networks, and their training. An epoch is one pass over the training issue days.

    Attributes
    ----------
    width
        Numbers in each token, LSTM cells, or half the neurons of a hidden layer.
    layers
        Layers of the encoder and of the decoder, of the LSTM, or hidden layers after the first.
    heads
        The Transformer's attention heads.
    noise
        Added in training to the standardised state of the issue day. Snow, soil and covariates change so
        slowly that a network would otherwise learn each year by heart from them.
    """

    width: int = Field(32, ge=2, le=1024)
    layers: int = Field(1, ge=1, le=8)
    heads: int = Field(2, ge=1)
    dropout: float = Field(0.3, ge=0, lt=1)
    noise: float = Field(0.5, ge=0)
    learning_rate: float = Field(8e-3, gt=0)
    weight_decay: float = Field(0.5, ge=0)
    epochs: float = Field(6, gt=0)
    min_steps: int = Field(100, ge=1)
    batch: int = Field(128, ge=1)

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} must be a multiple of heads, {self.heads}")
        return self


class Separation(Settings):
    """The filter of the ``bs-`` variants. `recession` is by default estimated from the training years."""

    filter: Literal["eckhardt", "lyne-hollick", "chapman", "chapman-maxwell"] = "eckhardt"
    recession: float | None = Field(None, gt=0, lt=1)
    bfi_max: float = Field(0.8, gt=0, lt=1)


class ForecastSettings(Settings):
    """How forecasts are made. docs/forecast.md describes the keys."""

    model: Annotated[tuple[str, ...], BeforeValidator(_variants)] = Field(("bs-former",), min_length=1)
    basins: tuple[str, ...] | None = Field(None, min_length=1)
    leads: int = Field(7, ge=1, le=30)
    folds: int = Field(4, ge=2, le=32)
    network: ForecastNetwork = Field(default_factory=ForecastNetwork)
    baseflow: Separation = Field(default_factory=Separation)
    delay_days: dict[str, Annotated[int, Field(ge=0)]] = Field(default_factory=dict)
    state: bool = False
    weather: Forcing | None = None
    weather_archive: dict[Literal["pr", "tas"], ForcingSource] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _one_weather_forecast(self) -> Self:
        if self.weather and self.weather_archive:
            raise ValueError("give `weather` or `weather_archive`, not both; an archive holds the newest too")
        return self

    @property
    def weather_ahead(self) -> list[str]:
        """The variables whose forecasts are read."""
        return ["pr", "tas"] if self.weather else sorted(self.weather_archive)

    @property
    def future_weather(self) -> FutureWeather:
        return "recorded" if self.weather else "archived" if self.weather_archive else "none"

    @property
    def method(self) -> dict[str, Any]:
        """All that shapes a fit, as plain data without any file's name."""
        named = {"future_weather": self.future_weather, "weather_ahead": self.weather_ahead}
        return self.model_dump(mode="json", exclude={"basins", "weather", "weather_archive"}) | named
