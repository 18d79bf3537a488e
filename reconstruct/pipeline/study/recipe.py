"""The recipe: all that a user says about a dataset, composed of each subsystem's own settings."""

import re
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    SerializeAsAny,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from reconstruct.analysis.settings import AnalysisSettings
from reconstruct.archive.metadata import Metadata
from reconstruct.archive.names import file_stem
from reconstruct.basins.settings import BasinSettings
from reconstruct.bias_correction.chain import Chain, chain_from
from reconstruct.climate.settings import Climate
from reconstruct.core.display import displayed
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Period, share_a_day
from reconstruct.core.settings import Settings
from reconstruct.core.wording import described
from reconstruct.downloads.settings import FetchSettings
from reconstruct.forcing.settings import Covariates, Forcing, Products, Sources, with_product
from reconstruct.forecast.settings import ForecastSettings
from reconstruct.io.gauge_settings import GaugeSources
from reconstruct.models.conceptual import Conceptual
from reconstruct.models.contract import Model
from reconstruct.models.products import Blend
from reconstruct.models.registry import model_from
from reconstruct.pipeline.study.datasets import with_dataset
from reconstruct.pipeline.study.recipe_file import read_yaml
from reconstruct.sensitivity.settings import SensitivitySettings


def _whole_years(given: Any) -> Any:
    if not isinstance(given, list | tuple) or len(given) != 2:
        raise ValueError("give the first and the last day, such as [1991-01-01, 2010-12-31]")
    days = zip(given, ("01-01", "12-31"), strict=True)
    return [f"{day}-{end}" if re.fullmatch(r"\d{4}", str(day)) else str(day) for day, end in days]


def _first_day(given: Any) -> str:
    """Complete a year or a month."""
    return "-".join([*str(given).split("-"), "01", "01"][:3])


def _in_order(period: Period) -> Period:
    if period[0] > period[1]:
        raise ValueError(f"{period[0]} is after {period[1]}; put the first day first")
    return period


#: Two days, both included. A bare year stands for the whole of it.
PeriodSetting = Annotated[tuple[date, date], BeforeValidator(_whole_years), AfterValidator(_in_order)]


class SplitSettings(Settings):
    """The periods that train and test every basin. They may not overlap.

    With neither, the earliest quarter of a basin's observed calendar years is its test, and all that follows
    trains. A release records this test period, and later runs keep it when the record grows: later years
    train, and earlier ones join the test. It is chosen again if it would hold over a third of the record, and
    on ``--refit``.

    Attributes
    ----------
    train
        The first and last day of training. With only `test`, it is the side of the test period that has more
        observed days.
    test
        The first and last day of the test. With only `train`, it is the side of the training period that has
        more observed days.
    """

    train: PeriodSetting | None = None
    test: PeriodSetting | None = None

    @model_validator(mode="after")
    def _keep_apart(self) -> Self:
        if self.train and self.test and share_a_day(self.train, self.test):
            raise ValueError("train and test overlap, so the test would not be one; separate them")
        return self


#: Which side of a break is fitted. ``nearest`` is the side nearest to the test years, and ``latest`` today's.
Side = Literal["nearest", "latest", "before", "after", "all"]


class BasinBreaks(Settings):
    """What is known of the breaks in one basin's record.

    Attributes
    ----------
    fit
        The side that is fitted in this basin. By default it is that of ``breaks.fit``.
    dates
        The first day, month or year after each known break. These dates replace the search for breaks and for
        changes of unit. An empty list says that there is no break.
    """

    fit: Side | None = None
    dates: tuple[Annotated[date, BeforeValidator(_first_day)], ...] | None = None


class BreakSettings(Settings):
    """What to do about breaks in the gauge records.

    With ``before`` or ``after`` and no ``split``, the whole record is searched, with its neighbours' whole
    records, and the chosen side is split into test and training years. ``latest`` splits its side in the same
    way. Otherwise the test years stay where they are, and only the values of the training years, or the given
    dates, decide what is fitted. A final fit stops at the same kinds of break, wherever they lie.

    Attributes
    ----------
    fit
        The side of a break that is fitted. ``nearest`` is the side of a clear break that is nearest to the
        test years. ``latest`` is after the last clear break in the training years, and is the default of
        forecasts. ``before`` is before the first break and ``after`` is after the last; these two also act on
        possible breaks and on breaks of the forcing. ``all`` fits all years.
    basins
        The side and the known dates for single basins, by id.
    """

    fit: Side = "nearest"
    basins: dict[str, BasinBreaks] = Field(default_factory=dict)

    def side_of(self, basin: str) -> Side:
        return self.basins.get(basin, BasinBreaks()).fit or self.fit

    def dates_of(self, basin: str) -> tuple[date, ...] | None:
        return self.basins.get(basin, BasinBreaks()).dates


class _FetchAndPeriod(Settings):
    fetch: FetchSettings
    period: PeriodSetting | None = None


@displayed("recipe")
class Recipe(Settings):
    """A validated recipe, as `load_recipe` gives it.

    Attributes
    ----------
    name
        The name of the dataset and of its folder.
    period
        The first and last day. Nothing outside it is read, fitted or published. By default it is all that any
        basin's forcing covers, and a basin's series are missing where it has no forcing.
    fetch
        What ``reconstruct fetch`` downloads. It fills in `basins`, `forcing` and `gauges`.
    basins
        The outlines, table or outlets of the basins, with their DEM, glaciers, land cover and attributes. It
        may also be the folder of a large-sample data set, which then supplies `forcing` and `gauges`.
    forcing
        The weather, by variable. It needs ``pr``, and either ``tas`` or both ``tasmin`` and ``tasmax``. Also
        known are ``hurs``, ``ps``, ``rsds``, ``sfcwind`` and ``pet``. Any other name is a further input for
        the networks. A list of sources is spliced.
    covariates
        Slow inputs that may have gaps, such as leaf area, by name.
    gauges
        The observed flow. Without it, every basin is ungauged.
    split
        The training and test periods. By default they are chosen from each basin's record.
    breaks
        Which side of a break in a gauge record is fitted, and the known dates of breaks.
    preset
        ``paper`` sets `model`, `correction` and `glue` to the published Tianshan method. A key that is given
        wins over the preset.
    model
        The name of a model, or a mapping with its ``kind`` and its settings.
    correction
        The bias correction: ``default``, ``paper``, ``none``, the name of a file in ``bias_correction/``, or
        a list of steps. A file wins over a built-in chain of the same name.
    glue
        How GLUE picks its runs. ``weighted`` takes all runs with an NSE of 0.5 or more on the years that they
        left out, weights the percentiles by that NSE, and publishes ten runs that are drawn by weight.
        ``paper`` draws ten at random from those that also pass the S-test on the training years, leaves out
        the best, and uses no weights.
    members
        ``posterior`` draws the ensemble's members from a DREAM posterior. It needs the model ``hbv`` or
        ``swat``.
    final_fit
        Whether the published series come from a second fit on all observed years. By default this is true
        without a `split`, and false with one. False halves the time of fitting.
    seed
        The seed of all random numbers. With the inputs, it decides every value.
    device
        Where networks train. ``auto`` takes a CUDA GPU with 1.5 GiB free if there is one, and else the CPU.
        ``cpu`` opens no GPU. ``cuda`` stops before calibration if there is no GPU. Local workers share the
        first GPU that ``CUDA_VISIBLE_DEVICES`` shows, and there is at most one for each 1.5 GiB of its free
        memory. If the GPU fills, the command stops, and the same command resumes it. A change of this key
        refits nothing.
    outputs
        The folder or fsspec URL that releases go to. By default it is ``outputs/`` in the workspace.
    metadata
        The title, authors, licence and DOI of the dataset.
    analysis
        The settings of the trends and extremes in a release.
    sensitivity
        The settings of ``reconstruct sensitivity``.
    climate
        The settings of ``reconstruct project``.
    forecast
        The settings of ``reconstruct forecast``.
    products
        Further forcing products, to rank or to use together.
    """

    name: str
    period: PeriodSetting | None = None
    fetch: FetchSettings | None = None
    basins: BasinSettings
    forcing: Forcing
    covariates: Covariates = Field(default_factory=dict)
    gauges: GaugeSources = ()
    split: SplitSettings = Field(default_factory=SplitSettings)
    breaks: BreakSettings = Field(default_factory=BreakSettings)
    preset: Literal["paper"] | None = None
    model: SerializeAsAny[Model] = Field("hybrid", validate_default=True)
    correction: Chain = Field("default", validate_default=True)
    glue: Literal["weighted", "paper"] = "weighted"
    members: Literal["model", "posterior"] = "model"
    final_fit: bool = Field(None, validate_default=True)
    seed: int = Field(0, ge=0)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    outputs: str | None = None
    metadata: Metadata = Field(default_factory=Metadata)
    analysis: AnalysisSettings = Field(default_factory=AnalysisSettings)
    sensitivity: SensitivitySettings = Field(default_factory=SensitivitySettings)
    climate: Climate | None = None
    forecast: ForecastSettings = Field(default_factory=ForecastSettings)
    products: Products | None = None

    _folder: Path = PrivateAttr()

    def model_post_init(self, context: Any, /) -> None:
        self._folder = _folder(context)

    @property
    def folder(self) -> Path:
        """Where the recipe's relative paths start."""
        return self._folder

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, dict):
            return given
        # A key with nothing after it is as good as left out.
        given = {key: value for key, value in given.items() if value is not None}
        given = _with_downloads(given, info.context) if "fetch" in given else given
        given = with_dataset(given, _folder(info.context))
        if given.get("preset") == "paper":
            return {"model": "paper", "correction": "paper", "glue": "paper"} | given
        return given

    @property
    def method(self) -> dict[str, Any]:
        """The settings that say how a release's values are computed, as opposed to from what."""
        keys = ["model", "correction", "glue", "members", "split", "final_fit", "seed"]
        keys += ["breaks"] * (self.breaks != BreakSettings())
        keys += ["sensitivity"] * (self.members == "posterior")
        products = {"products": list(self.further_products)} if self.further_products else {}
        return {key: getattr(self, key) for key in keys} | products

    @property
    def further_products(self) -> dict[str, Sources]:
        """The whole forcing of each product that a release draws on beside the recipe's own."""
        candidates, use = (self.products.candidates, self.products.use) if self.products else ({}, ())
        used = {
            name: with_product(self.forcing, candidates[name])
            for name in sorted(candidates if use == "all" else use)
        }
        return {name: forcing for name, forcing in used.items() if forcing != self.forcing}

    @property
    def fitted_model(self) -> Model:
        """The `model`, or its blend over several products."""
        if not (products := tuple(self.further_products)):
            return self.model
        return Blend(model=self.model.lighter(1 + len(products)), products=products)

    @model_validator(mode="after")
    def _blend_only_one_series(self) -> Self:
        if self.further_products and (self.members == "posterior" or self.model.kind == "paper"):
            other = "`members: posterior`" if self.members == "posterior" else "model paper"
            raise ValueError(f"`products.use` cannot blend the runs of {other}; remove one of the two")
        return self

    @model_validator(mode="after")
    def _sample_only_simulators(self) -> Self:
        if self.members == "posterior" and not isinstance(self.model, Conceptual):
            raise ValueError(f"`members: posterior` needs model hbv or swat, not {self.model.kind}")
        return self

    @model_validator(mode="after")
    def _serve_ungauged_basins(self) -> Self:
        is_needed = self.basins.ungauged not in ((), "optional") or not self.gauges
        if is_needed and not self.model.serves_ungauged():
            remedy = "remove `basins.ungauged`" if self.gauges else "add `gauges`"
            raise ValueError(
                f"model {self.model.kind} cannot simulate a basin without a gauge; "
                f"{remedy}, or use a pretrained model such as hybrid"
            )
        return self

    def names_ungauged(self, basin: str) -> bool:
        """Tell whether nothing may be fitted to a basin's record, if it has one."""
        named = self.basins.ungauged
        return not self.gauges or named == "all" or (isinstance(named, tuple) and basin in named)

    @field_validator("name")
    @classmethod
    def _name_a_folder(cls, name: str) -> str:
        if file_stem(name) != name:
            raise ValueError(
                f"{name!r} cannot name a folder; use a short name of letters and digits, "
                "with - _ . or spaces between them"
            )
        return name

    @field_validator("final_fit", mode="before")
    @classmethod
    def _use_every_year_without_a_split(cls, given: Any, info: ValidationInfo) -> Any:
        return info.data.get("split") == SplitSettings() if given is None else given

    @field_validator("model", mode="before")
    @classmethod
    def _choose_the_model(cls, given: Any, info: ValidationInfo) -> Model:
        return model_from(given, {"folder": _folder(info.context), "basins": info.data.get("basins")})

    @field_validator("correction", mode="before")
    @classmethod
    def _choose_the_chain(cls, given: Any, info: ValidationInfo) -> Chain:
        return chain_from(given, _folder(info.context))


RecipeLike = str | Path | dict[str, Any] | Recipe


def _folder(context: Any) -> Path:
    return Path((context or {}).get("folder", ".")).absolute()


def _with_downloads(given: dict[str, Any], context: Any) -> dict[str, Any]:
    """Fill in the sections that follow from ``fetch`` and ``period``, which must so be read first."""
    parts = {key: given[key] for key in ("fetch", "period") if key in given}
    try:
        first = _FetchAndPeriod.model_validate(parts, context=context)
    except ValidationError as faults:
        raise ValueError("\n".join(described(faults, parts))) from None
    return first.fetch.complete(given, first.period)


def load_recipe(recipe: RecipeLike = "reconstruct.yaml") -> Recipe:
    """Read and validate a recipe.

    Parameters
    ----------
    recipe : path, dict or Recipe
        A YAML file, or a folder that holds ``reconstruct.yaml``. The paths of a dict start at the
        working directory.

    Returns
    -------
    Recipe

    Raises
    ------
    InputError
        With every fault of the recipe, one to a line.
    """
    if isinstance(recipe, Recipe):
        return recipe
    if isinstance(recipe, dict):
        given, origin, folder = recipe, "recipe", Path.cwd()
    else:
        path = Path(recipe).expanduser()
        path = path / "reconstruct.yaml" if path.is_dir() else path
        given, origin, folder = read_yaml(path), str(path), path.absolute().parent
    try:
        return Recipe.model_validate(given, context={"folder": folder})
    except ValidationError as faults:
        raise InputError("\n".join(f"{origin}: {line}" for line in described(faults, given))) from None
