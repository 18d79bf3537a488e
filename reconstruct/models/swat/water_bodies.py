"""From the numbers in .pnd and .res files to the constants of `impoundments`, with SWAT's defaults."""

import numpy as np

from reconstruct.models.swat.constants import Values, otherwise

#: SWAT's files give volumes in 10^4 m3, and areas in hectares.
_M3, _M3_PER_MM = 1e4, 10


def _of_file(values: Values, extension: str) -> Values:
    """Take one kind of file's values, under their bare names. None may be below 0."""
    suffix = f".{extension}"
    return {key.removesuffix(suffix): np.maximum(values[key], 0) for key in values if key.endswith(suffix)}


def _shape(
    principal: np.ndarray, emergency: np.ndarray, area: np.ndarray, top_area: np.ndarray, by_top: bool = False
) -> Values:
    """Fill in a water body's two volumes, and fit area = a x volume^exponent, in the files' units.

    SWAT limits the exponent to 0.9. The curve then passes through the lower level, or the top if `by_top`.
    """
    principal = np.maximum(otherwise(principal, 0.9 * emergency), 1e-9)
    emergency = np.maximum(otherwise(emergency, 1.11 * principal), principal)
    area = otherwise(area, 0.08 * principal)
    top_area = otherwise(top_area, 1.5 * area)
    widens = (top_area > area) & (emergency > principal)
    fitted = np.log(top_area / area) / np.maximum(np.log(emergency / principal), 1e-9)
    exponent = np.where(widens, np.minimum(fitted, 0.9), 0.9)
    area = np.where(widens & by_top, top_area * (principal / emergency) ** exponent, area)
    return {"principal": principal, "emergency": emergency, "area": area, "exponent": exponent}


def _in_m3(body: Values, per: np.ndarray | float = 1.0) -> Values:
    """Convert volumes and the area from the files' units to m3, or to mm if `per` is the m3 in 1 mm."""
    factors = dict.fromkeys(["principal", "emergency", "volume", "target"], _M3) | {"area": _M3_PER_MM}
    return body | {name: body[name] * factor / per for name, factor in factors.items() if name in body}


def pond_constants(values: Values) -> list[Values]:
    """Return the fields of the wetlands and of the ponds, (set, subbasin), or none if there is neither."""
    if not any(np.any(values.get(key, 0) > 0) for key in ("WET_FR.pnd", "PND_FR.pnd")):
        return []
    p = _of_file(values, "pnd")
    wetland = _shape(p["WET_NVOL"], p["WET_MXVOL"], p["WET_NSA"], p["WET_MXSA"], by_top=True)
    normal = wetland["principal"]
    wetland |= {
        "drained": np.minimum(p["WET_FR"], 1) * (p["WET_NVOL"] + p["WET_MXVOL"] > 0),
        "volume": np.where(p["WET_VOL"] > normal, 0.95 * normal, otherwise(p["WET_VOL"], normal)),
        "evaporation": otherwise(p["WETEVCOEFF"], 0.6),
        "seepage_rate": 24 * p["WET_K"],
        "target": normal,
        "release_days": np.array(10),
    }
    pond = _shape(p["PND_PVOL"], p["PND_EVOL"], p["PND_PSA"], p["PND_ESA"])
    pond |= {
        "drained": np.minimum(p["PND_FR"], 1) * (p["PND_PVOL"] + p["PND_EVOL"] > 0),
        "volume": np.minimum(p["PND_VOL"], pond["principal"]),
        "evaporation": otherwise(p["PNDEVCOEFF"], 0.6),
        "seepage_rate": 24 * p["PND_K"],
        "release_days": otherwise(np.floor(p["NDTARG"]), 15),
        "safe_after": p["IFLOD1"],
        "safe_before": p["IFLOD2"],
    }
    for body in (wetland, pond):
        body |= {name: body[name] * (body["drained"] > 0) for name in ("area", "volume")}
    return [_in_m3(body, per=1000 * values["SUB_KM.sub"]) for body in (wetland, pond)]


def reservoir_constants(values: Values) -> tuple[Values, Values]:
    """Return the fields of reservoirs, (set, reservoir), and of their months, (set, reservoir, month)."""
    r = _of_file(values, "res")
    given = np.where(r["RES_PVOL"] + r["RES_EVOL"] > 0, r["RES_PVOL"], 60000)
    body = _shape(given, r["RES_EVOL"], r["RES_PSA"], r["RES_ESA"])
    body |= {
        "volume": np.minimum(r["RES_VOL"], 0.9 * body["principal"] + 0.1 * body["emergency"]),
        "evaporation": otherwise(r["EVRSV"], 0.6),
        "seepage_rate": 24 * r["RES_K"],
        "release_rate": 86400 * r["RES_RR"],
        "release_days": otherwise(np.floor(r["NDTARGR"]), 15),
        "safe_after": r["IFLOD1R"],
        "safe_before": r["IFLOD2R"],
        "returned": np.minimum(r["WURTNF"], 1),
        "first_month": 12 * r["IYRES"] + np.maximum(r["MORES"], 1) - 1,
    }
    return _in_m3(body), {
        "least": 86400 * r["OFLOWMN"],
        "most": otherwise(86400 * r["OFLOWMX"], np.inf),
        "target": _M3 * r["STARG"],
        "withdrawal": _M3 * r["WURESN"],
    }
