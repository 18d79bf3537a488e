"""The recipe's ``sensitivity`` section."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from reconstruct.core.settings import Settings

#: The names of the error models in tables.
TRANSFORMED, UNTRANSFORMED = "box-cox", "untransformed"

#: The name of the response that compares flow with the gauge.
RMSE = "RMSE"

#: Stands for the code of screening and sampling in the keys of their cached results. See `Method.revision`.
SAMPLING_REVISION = 3


class Errors(Settings):
    """The error model of the likelihood.

    Attributes
    ----------
    box_cox
        The exponent lambda: 0 takes logarithms and 1 leaves flow as it is.
    autocorrelation
        The lag-one correlation of the transformed errors; 0 takes them as independent.
    max_autocorrelation
        The most that may be inferred. Near 1, a likelihood weighs day-to-day changes alone, and
        prefers parameters that miss a third of the water.
    offset
        What is added to flow before the transform, as a share of the mean observed flow.
    """

    box_cox: Literal["infer"] | Annotated[float, Field(ge=0, le=1)] = "infer"
    autocorrelation: Literal["infer"] | Annotated[float, Field(ge=0, lt=1)] = "infer"
    max_autocorrelation: float = Field(0.7, gt=0, lt=1)
    offset: float = Field(0.05, gt=0)


class Sampler(Settings):
    """How long DREAM runs.

    Attributes
    ----------
    chains
        The number of chains. Each generation runs them as one batch.
    r_hat
        Sampling stops once every rank-normalised split R-hat is below this.
    max_generations
        If the chains have not converged by then, the run writes ``unconverged.nc`` and exits with status 1.
        Raise the limit to go on from there.
    """

    chains: int = Field(32, ge=4, le=1024)
    r_hat: float = Field(1.1, gt=1, le=1.1)
    max_generations: int = Field(100_000, ge=1)


class Response(Settings):
    """A summary of the simulated flow, such as ``{statistic: maximum, months: [6, 7, 8]}``.

    Attributes
    ----------
    statistic
        What is taken of the flow.
    months
        The calendar months over which it is taken.
    """

    statistic: Literal["mean", "maximum", "minimum", "std"] = "mean"
    months: tuple[Annotated[int, Field(ge=1, le=12)], ...] = Field(tuple(range(1, 13)), min_length=1)


class SensitivitySettings(Settings):
    """What ``reconstruct sensitivity`` does.

    Attributes
    ----------
    basins
        The basins to analyse. By default, all that have a gauge.
    step
        Compare flows at the gauge's step, or by month. A record that mixes steps is always monthly.
    methods
        What runs after LH-OAT, which always does. The factorial design needs ``dream``.
    points
        The number of LH-OAT's starting points, and of Morris's trajectories.
    sobol_samples
        Sobol's base samples, a power of two. Each takes one run for each parameter, and two more.
    sampled
        Sample only so many of the most sensitive parameters, and calibrate the rest. By default, all are
        sampled. One is passed over if more sensitive ones reproduce 95% of its effect on the hydrograph, near
        the calibrated set.
    errors
        The error model of the likelihood.
    sampler
        How long DREAM runs.
    untransformed
        Also sample without the Box-Cox transform, and compare the two posteriors.
    factors
        How many of the most sensitive parameters the factorial design crosses, or their names. One is passed
        over if more sensitive ones explain 95% of its posterior variance. Each of those is then crossed over
        the range that it has while the others are held.
    responses
        Summaries of flow, by name, that are analysed beside RMSE. By default they are the mean flow in the
        flood season, outside it and over the year. The flood season is the months whose observed mean is
        above that of all months. Changing them reuses the chains.
    """

    basins: tuple[str, ...] | None = Field(None, min_length=1)
    step: Literal["gauge", "monthly"] = "gauge"
    methods: tuple[Literal["morris", "sobol", "dream"], ...] = ("morris", "sobol", "dream")
    points: int = Field(128, ge=4)
    sobol_samples: int = Field(1024, ge=16, le=2**16)
    sampled: int | None = Field(None, ge=1)
    errors: Errors = Field(default_factory=Errors)
    sampler: Sampler = Field(default_factory=Sampler)
    untransformed: bool = True
    factors: (
        Annotated[int, Field(ge=1, le=8)] | Annotated[tuple[str, ...], Field(min_length=1, max_length=8)]
    ) = 4
    responses: dict[str, Response] | None = Field(None, min_length=1)

    @field_validator("sobol_samples")
    @classmethod
    def _power_of_two(cls, samples: int) -> int:
        if samples.bit_count() != 1:
            raise ValueError(f"give a power of two, such as {1 << samples.bit_length()}")
        return samples

    @field_validator("responses")
    @classmethod
    def _leave_rmse_its_name(cls, responses: dict[str, Response] | None) -> dict[str, Response] | None:
        if responses and RMSE in responses:
            raise ValueError(f"{RMSE} is always analysed; give this response another name")
        return responses

    @property
    def named_factors(self) -> tuple[str, ...]:
        return () if isinstance(self.factors, int) else self.factors

    @property
    def error_models(self) -> dict[str, Errors]:
        """The error models to sample under, by name."""
        if "dream" not in self.methods:
            return {}
        plain = self.errors.model_copy(update={"box_cox": 1.0})
        compared = self.untransformed and plain != self.errors
        return {TRANSFORMED: self.errors} | ({UNTRANSFORMED: plain} if compared else {})
