"""The recipe's ``forecast`` section."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from reconstruct.core.settings import Settings, suggestion
from reconstruct.forcing.settings import Forcing, ForcingSource
from reconstruct.models.networks.settings import TrainingSettings

#: Stands for the code in a model's hashes. Raise it whenever the same inputs come to train another model.
FORECAST_REVISION = 3
PRETRAINED = "pretrained"
#: The networks that learn from one basin alone. The prefix marks those that forecast baseflow apart.
NETWORK_VARIANTS = ("transformer", "lstm", "ann", "bs-former", "bs-lstm", "bs-ann")
VARIANTS = (PRETRAINED, *NETWORK_VARIANTS)
QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)

#: What a model is trained on after each issue day: nothing, past forecasts, or the weather that came.
FutureWeather = Literal["none", "archived", "recorded"]
Discharge = Annotated[float, Field(ge=0, allow_inf_nan=False)]
#: These keys say what is written, and change no model.
_OUTPUTS = {"quantiles", "return_periods", "thresholds"}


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
    dropout
        The share of a network's cells that each training step leaves out.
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
    """The baseflow filter of the ``bs-`` variants, and of the autoregression beside the default model.

    Attributes
    ----------
    filter
        The digital filter. It makes one forward pass, so that it reads no later flow.
    recession
        The filter's recession constant. By default it is estimated from the training years, except that
        ``lyne-hollick`` takes 0.925.
    bfi_max
        The largest baseflow index of the filter ``eckhardt``.
    """

    filter: Literal["eckhardt", "lyne-hollick", "chapman", "chapman-maxwell"] = "eckhardt"
    recession: float | None = Field(None, gt=0, lt=1)
    bfi_max: float = Field(0.8, gt=0, lt=1)


class ForecastSettings(Settings):
    """How ``reconstruct forecast`` makes its forecasts.

    Attributes
    ----------
    model
        The method. ``pretrained`` is the archive's pretrained model, updated by the latest observations.
        ``transformer``, ``lstm`` and ``ann`` are networks that learn from one basin alone, and ``bs-former``,
        ``bs-lstm`` and ``bs-ann`` forecast baseflow and quick flow apart. Of a list, each basin keeps the one
        that is best on validation years. A recipe that sets `network` or `baseflow` gets ``bs-former`` by
        default. Only ``pretrained`` gives quantiles and chances, and reads upstream gauges and each member
        of an ensemble; the others read the ensemble's mean.
    basins
        The ids of the basins to forecast. By default, all are forecast.
    leads
        The number of days to forecast.
    folds
        The number of networks that are averaged. Each one leaves out some training years, on which the
        prediction intervals are calibrated.
    network
        The size and training of the networks that learn from one basin alone.
    baseflow
        The filter that separates baseflow from quick flow.
    delay_days
        How long after its date each covariate is known, as in ``{lai: 16}``. By default it is 32 days, or
        more if the training years show longer straight or level stretches, as between surveys. Set it where
        rounding or smoothing hides those stretches.
    state
        Whether to read the storages of the recipe's simulator too. It is calibrated on the training years.
    upstream
        Whether to read the nearest gauge up each branch of the river, as the basins' ``downstream`` links
        give them. The four largest are read. A public basin never reads a restricted gauge.
    quantiles
        The probabilities of the quantiles to write. Their columns are named in percent, as in ``q05``.
    return_periods
        The floods, in years, whose chance of being passed is given, in columns such as ``chance_2y``. They
        come from a GEV fit to the annual daily peaks of the training years. That needs five whole years, and
        reaches to three times their number.
    thresholds
        Named discharges in m3/s whose chance of being passed is given. Each has one value for all basins, or
        a value by basin, as in ``{alert: {N1: 40}}``.
    weather
        The newest weather forecast, dated like forcing, with ``pr`` and ``tas``. A dimension or column named
        ``member``, ``number``, ``realization`` or ``ensemble`` makes it an ensemble, of at most 101 members.
        The model is then trained and hindcast on the recorded weather.
    weather_archive
        Past weather forecasts and the newest, of ``pr``, ``tas`` or both, in place of `weather`. They are
        dated by issue time alone, and have a dimension or column ``lead`` that counts whole days from 1.
        Precipitation is each day's own total, and does not add up over the leads. The forecasts may be
        ensembles, and must cover over a year of the training period.
    """

    model: Annotated[tuple[str, ...], BeforeValidator(_variants)] = Field((PRETRAINED,), min_length=1)
    basins: tuple[str, ...] | None = Field(None, min_length=1)
    leads: int = Field(7, ge=1, le=30)
    folds: int = Field(4, ge=2, le=32)
    network: ForecastNetwork = Field(default_factory=ForecastNetwork)
    baseflow: Separation = Field(default_factory=Separation)
    delay_days: dict[str, Annotated[int, Field(ge=0)]] = Field(default_factory=dict)
    state: bool = False
    upstream: bool = True
    quantiles: tuple[Annotated[float, Field(ge=0.001, le=0.999)], ...] = Field(QUANTILES, min_length=1)
    return_periods: tuple[Literal[2, 5, 10, 20, 50, 100], ...] = (2, 5, 20)
    thresholds: dict[str, Discharge | dict[str, Discharge]] = Field(default_factory=dict)
    weather: Forcing | None = None
    weather_archive: dict[Literal["pr", "tas"], ForcingSource] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _network_settings_name_a_network(cls, given: Any) -> Any:
        has_settings = isinstance(given, dict) and given.keys() & {"network", "baseflow"}
        return {"model": "bs-former"} | given if has_settings else given

    @model_validator(mode="after")
    def _outputs_can_be_given(self) -> Self:
        asked = [
            key for key in sorted(_OUTPUTS) if getattr(self, key) != type(self).model_fields[key].default
        ]
        if self.model != (PRETRAINED,) and (asked := [key for key in asked if getattr(self, key)]):
            raise ValueError(
                f"only the model {PRETRAINED} gives a whole distribution; use it, or remove `{asked[0]}`"
            )
        for name in self.thresholds:
            if re.fullmatch(r"\d+y", name):
                raise ValueError(f"the threshold {name!r} is named like a return level; choose another name")
        return self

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
        return (
            self.model_dump(mode="json", exclude={"basins", "weather", "weather_archive", *_OUTPUTS}) | named
        )
