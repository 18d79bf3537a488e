"""The models and networks that a recipe can name, beside those of other packages' entry points."""

from collections.abc import Mapping
from typing import Any

from reconstruct.core.plugins import method_from
from reconstruct.models.contract import Model
from reconstruct.models.networks.settings import Network

#: Each kind's settings class. Its module must import quickly: no numba or torch at the top.
MODELS = {
    "hybrid": "reconstruct.models.coupled:Hybrid",
    "lstm": "reconstruct.models.coupled:PlainLstm",
    "hbv": "reconstruct.models.hbv.model:Hbv",
    "coupled": "reconstruct.models.coupled:Coupled",
    "paper": "reconstruct.models.paper:Paper",
    "swat": "reconstruct.models.swat.model:Swat",
    "ffann": "reconstruct.models.tapered:FeedForward",
    "sann": "reconstruct.models.tapered:Seasonal",
    "tlann": "reconstruct.models.tapered:TimeLagged",
    "deep_lstm": "reconstruct.models.tapered:DeepLstm",
    "bilstm": "reconstruct.models.swat.couplings:LaggedBiLstm",
    "swat-bilstm": "reconstruct.models.swat.couplings:SwatBiLstm",
    "swat-bilstm-lagged": "reconstruct.models.swat.couplings:SwatBiLstmLagged",
    "swat-bilstm-flow": "reconstruct.models.swat.couplings:SwatBiLstmFlow",
}
NETWORKS = {
    "lstm": "reconstruct.models.networks.settings:Lstm",
    "dense": "reconstruct.models.networks.settings:Dense",
    "tapered": "reconstruct.models.tapered:Tapered",
    "bilstm": "reconstruct.models.networks.bilstm_settings:BiLstm",
    "bilstm-paper": "reconstruct.models.networks.bilstm_settings:PaperBiLstm",
}

Choice = str | Mapping[str, Any]


def model_from(choice: Choice | Model, context: Any = None) -> Model:
    """Make a model from its name, or from a mapping with ``kind`` and settings.

    `context` reaches the settings' validators, and may hold the ``folder`` that paths start from.

    >>> model_from({"kind": "hbv", "runs": 1000}).runs
    1000
    """
    return method_from("models", MODELS, choice, context)


def network_from(choice: Choice | Network, context: Any = None) -> Network:
    """Make a network from its name, or from a mapping with ``kind`` and settings."""
    return method_from("networks", NETWORKS, choice, context)
