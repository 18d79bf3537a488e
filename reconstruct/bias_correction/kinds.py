"""The corrections that a recipe can name."""

from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from reconstruct.bias_correction.contract import Correction
from reconstruct.core.errors import InputError
from reconstruct.core.plugins import method_from

CORRECTIONS = {
    "linear_scaling": "reconstruct.bias_correction.scaling:LinearScaling",
    "gamma": "reconstruct.bias_correction.mapping:GammaMapping",
    "quantile": "reconstruct.bias_correction.mapping:QuantileMapping",
    "loci": "reconstruct.bias_correction.intensity:LocalIntensity",
    "power": "reconstruct.bias_correction.intensity:Power",
    "zero_flow": "reconstruct.bias_correction.zero_flow:ZeroFlow",
    "cross_validated": "reconstruct.bias_correction.validated:CrossValidated",
}


def _correction_from(choice: Any) -> Correction:
    if isinstance(choice, dict) and "kind" not in choice:
        raise InputError(f"a step needs a `kind`, one of {', '.join(CORRECTIONS)}")
    return method_from("corrections", CORRECTIONS, choice)


#: A setting that holds a correction, given by its kind or as a mapping.
Step = Annotated[SerializeAsAny[Correction], BeforeValidator(_correction_from)]
