"""Where SWAT2012 keeps each number. SWAT reads by position, so labels are only a cross-check.

Lines count from 1, as in an editor.
"""

from typing import NamedTuple


class Columns(NamedTuple):
    """The columns of a list of numbers, on one line or several. Without a width, blanks separate them."""

    lines: tuple[int, ...]
    per_line: int
    width: int = 0
    indent: int = 0


# fmt: off
#: The line of each number that stands alone, by extension.
LINES = {
    "bsn": {
        "SFTMP": 4, "SMTMP": 5, "SMFMX": 6, "SMFMN": 7, "TIMP": 8, "SNOCOVMX": 9, "SNO50COV": 10, "IPET": 11,
        "ESCO": 13, "EPCO": 14, "FFCB": 16, "IEVENT": 18, "ICRK": 19, "SURLAG": 20, "IRTE": 58,
        "MSK_CO1": 59, "MSK_CO2": 60, "MSK_X": 61, "IDEG": 62, "TRNSRCH": 65, "EVRCH": 66, "ICN": 68,
        "DEPIMP_BSN": 81, "DDRAIN_BSN": 82, "CN_FROZ": 85, "DORM_HR": 86,
    },
    "sub": {
        "SUB_KM": 2, "LATITUDE": 5, "ELEV": 6, "IRGAGE": 7, "ITGAGE": 8, "ISGAGE": 9, "IHGAGE": 10,
        "IWGAGE": 11, "PLAPS": 21, "TLAPS": 22, "SNO_SUB": 23, "CH_L1": 25, "CH_S1": 26, "CH_K1": 28,
        "CH_N1": 29, "CO2": 35, "HRUTOT": 53,
    },
    "rte": {
        "CH_W2": 2, "CH_D": 3, "CH_S2": 4, "CH_L2": 5, "CH_N2": 6, "CH_K2": 7, "ALPHA_BNK": 11, "ICANAL": 12,
        "CH_SIDE": 15,
    },
    "hru": {
        "HRU_FR": 2, "SLSUBBSN": 3, "HRU_SLP": 4, "OV_N": 5, "LAT_TTIME": 6, "SLSOIL": 8, "CANMX": 9,
        "ESCO": 10, "EPCO": 11, "RSDIN": 12, "POT_FR": 15, "DEP_IMP": 24, "SURLAG": 44, "R2ADJ": 45,
    },
    "gw": {
        "SHALLST": 2, "GW_DELAY": 4, "ALPHA_BF": 5, "GWQMN": 6, "GW_REVAP": 7, "REVAPMN": 8, "RCHRG_DP": 9,
        "ALPHA_BF_D": 17,
    },
    "mgt": {
        "IGRO": 4, "PLANT_ID": 5, "LAI_INIT": 6, "BIO_INIT": 7, "PHU_PLT": 8, "CN2": 11, "IURBAN": 16,
        "URBLU": 17, "DDRAIN": 25,
    },
    "pnd": {
        "PND_FR": 3, "PND_PSA": 4, "PND_PVOL": 5, "PND_ESA": 6, "PND_EVOL": 7, "PND_VOL": 8, "PND_K": 11,
        "IFLOD1": 12, "IFLOD2": 13, "NDTARG": 14, "WET_FR": 29, "WET_NSA": 30, "WET_NVOL": 31, "WET_MXSA": 32,
        "WET_MXVOL": 33, "WET_VOL": 34, "WET_K": 37, "PNDEVCOEFF": 48, "WETEVCOEFF": 49,
    },
    "res": {
        "RES_SUB": 2, "MORES": 3, "IYRES": 4, "RES_ESA": 5, "RES_EVOL": 6, "RES_PSA": 7, "RES_PVOL": 8,
        "RES_VOL": 9, "RES_K": 13, "IRESCO": 14, "RES_RR": 23, "IFLOD1R": 25, "IFLOD2R": 26, "NDTARGR": 27,
        "WURTNF": 37, "EVRSV": 38,
    },
    "sep": {"ISEP_OPT": 5},
    "cio": {"NBYR": 8, "IYR": 9, "IDAF": 10, "IDAL": 11, "PCPSIM": 14, "TMPSIM": 21, "SLRSIM": 25,
            "RHSIM": 27, "WINDSIM": 29, "FCSTYR": 31, "IPRINT": 59, "NYSKIP": 60, "ILOG": 61},
}

#: Older interfaces end these files early, and SWAT takes what is missing from this line on as 0.
OPTIONAL_FROM = {"bsn": 69, "rte": 12, "hru": 25, "gw": 11, "pnd": 30, "res": 37}

ROWS = {
    "sub": {
        "ELEVB": Columns((16,), 10, 8), "ELEVB_FR": Columns((18,), 10, 8), "SNOEB": Columns((20,), 10, 8),
        "RFINC": Columns((37, 39), 6, 8), "TMPINC": Columns((41, 43), 6, 8),
        "RADINC": Columns((45, 47), 6, 8), "HUMINC": Columns((49, 51), 6, 8),
    },
    "res": {
        "OFLOWMX": Columns((16, 18), 6), "OFLOWMN": Columns((20, 22), 6), "STARG": Columns((29, 31), 6),
        "WURESN": Columns((34, 36), 6),
    },
    "sol": {
        name: Columns((line,), 10, 12, indent=27)
        for name, line in {
            "SOL_Z": 8, "SOL_BD": 9, "SOL_AWC": 10, "SOL_K": 11, "SOL_CLAY": 13, "SOL_ALB": 17,
        }.items()
    },
}

#: Each plant has five lines. These are (line, word), both from 0.
PLANT_WORDS = {
    "ICNUM": (0, 0), "IDC": (0, -1), "BIO_E": (1, 0), "HVSTI": (1, 1), "BLAI": (1, 2), "FRGRW1": (1, 3),
    "LAIMX1": (1, 4), "FRGRW2": (1, 5), "LAIMX2": (1, 6), "DLAI": (1, 7), "CHTMX": (1, 8), "RDMX": (1, 9),
    "T_OPT": (2, 0), "T_BASE": (2, 1), "GSI": (3, 2), "VPDFR": (3, 3), "FRGMAX": (3, 4), "WAVP": (3, 5),
    "ALAI_MIN": (3, 9), "BIO_LEAF": (4, 0), "EXT_COEF": (4, 3), "BM_DIEOFF": (4, 4),
}

#: Values above 0 that turn on a process that is not modelled.
NOT_MODELLED = {
    "IEVENT.bsn": "Green-Ampt infiltration or sub-daily routing",
    "ICRK.bsn": "crack flow",
    "IDEG.bsn": "channel degradation",
    "ICN.bsn": "a curve number that follows plant evaporation or slope",
    "DDRAIN_BSN.bsn": "tile drains",
    "DDRAIN.mgt": "tile drains",
    "CH_K1.sub": "transmission losses in tributaries",
    "ICANAL.rte": "irrigation canals",
    "POT_FR.hru": "potholes",
    "ISEP_OPT.sep": "septic systems",
    "FCSTYR.cio": "a weather forecast period",
}

#: Choices of method, which hold for a whole batch of parameter sets.
SWITCHES = {"IPET.bsn": (1, 2), "IRTE.bsn": (0, 1), "IRESCO.res": (0, 2)}

#: SWAT reads these as integers, so changes to them are rounded.
WHOLE = {
    "IFLOD1.pnd", "IFLOD2.pnd", "NDTARG.pnd", "MORES.res", "IYRES.res", "IFLOD1R.res", "IFLOD2R.res",
    "NDTARGR.res",
}

#: Identifiers and areas, which are not parameters.
STRUCTURE = {
    "SUB_KM", "LATITUDE", "ELEV", "IRGAGE", "ITGAGE", "ISGAGE", "IHGAGE", "IWGAGE", "HRUTOT", "HRU_FR",
    "IGRO", "PLANT_ID", "IURBAN", "URBLU", "ICNUM", "IDC", "R2ADJ", "FIMP", "FCIMP", "URBCN2", "RES_SUB",
}
# fmt: on
