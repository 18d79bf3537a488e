"""An invented SWAT project, written out here line by line so that it checks the reader's layout."""

import shutil
import tarfile

import numpy as np
import pandas as pd
import pytest

DAYS = pd.date_range("2001-01-01", "2004-12-31")

PLANTS = """\
   1  OATS   5
  30.00   0.40    3.50   0.15   0.05   0.50   0.95   0.80    1.20   1.50
  18.00    2.00   0.0200   0.0030   0.0400   0.0200   0.0100   0.0060   0.0020   0.0010
  0.200   0.0300   0.0060   4.00   0.750    9.00    660.00    40.00   0.0500   0.000
  0.000     0    0.00   0.600   0.100
   7  WOOD   7
  14.00   0.70    4.50   0.10   0.10   0.40   0.95   0.99    9.00   3.00
  24.00    4.00   0.0015   0.0003   0.0060   0.0020   0.0015   0.0007   0.0004   0.0003
  0.010   0.0010   0.0025   4.00   0.750    8.00    660.00    16.00   0.0500   0.700
  0.300    20   900.00   0.650   0.100
"""

FIG = """\
subbasin       1     1     1                              Subbasin: 1
          000010000.sub
subbasin       1     2     2                              Subbasin: 2
          000020000.sub
route          2     3     1     1
          000010000.rte000010000.swq
add            5     4     2     3
route          2     5     2     4
          000020000.rte000020000.swq
finish         0
"""

SCHEDULES = {
    "OATS": [
        "  4  1           6    6             0.00000",
        "  4 10           1    1          1400.00000   0.00     0.00000 0.00   0.00  0.00",
        "  4 11           3    1           100.00000   0.05",
        "  9 15           5                  0.00000",
        "                17",
    ],
    "WOOD": [
        "          0.150  1    7          1900.00000   0.00     0.00000 0.00   0.00  0.00",
        "          1.200  5                  0.00000",
        "                17",
    ],
}


def write(path, length, lines, tail=()):
    """Write `length` lines of zeros, but for some numbers (name, value) and some text."""
    rows = [lines.get(n, ("OTHER", 0)) for n in range(1, length + 1)]
    text = [row if isinstance(row, str) else f"{row[1]:>16}    | {row[0]} : invented [°C]" for row in rows]
    path.write_text("\n".join([*text, *tail]) + "\n", encoding="latin-1", newline="\r\n")


def columns(values, width, decimals=2):
    return "".join(f"{value:{width}.{decimals}f}" for value in values)


def write_weather(folder):
    rng = np.random.default_rng(1)
    tas = 7 - 11 * np.cos(2 * np.pi * (DAYS.day_of_year - 15) / 365) + rng.normal(0, 3, len(DAYS))
    pr = rng.gamma(0.8, 10, (len(DAYS), 2)) * (rng.random((len(DAYS), 1)) < 0.4)
    stamps = DAYS.strftime("%Y%j")
    header = ["Invented gauges", "Lati", "Long"]
    rain = [stamp + "".join(f"{x:05.1f}" for x in row) for stamp, row in zip(stamps, pr, strict=True)]
    heat = [f"{stamp}{x + 5:05.1f}{x - 5:05.1f}" for stamp, x in zip(stamps, tas, strict=True)]
    write(folder / "pcp1.pcp", 0, {}, [*header, "Elev     900  600", *rain])
    write(folder / "Tmp1.Tmp", 0, {}, [*header, "Elev          700", *heat])


def write_subbasin(folder, number, km2, elevation, bands):
    stem = f"{number:05}0000"
    season = -np.cos(2 * np.pi * np.arange(12) / 12)
    statistics = {5: 12 + 11 * season, 6: 2 + 11 * season, 9: 95, 12: 0.3, 13: 0.55, 14: 12}
    statistics |= {16: 13 + 8 * season, 17: 0.7, 18: 2.5}
    rows = {n: columns(np.broadcast_to(values, 12), 6) for n, values in statistics.items()}
    write(folder / f"{stem}.wgn", 18, {2: "  LATITUDE =  46.00 LONGITUDE =   8.00", **rows})
    write(folder / f"{stem}.pnd", 30, {3: ("PND_FR", 0), 29: ("WET_FR", 0)})
    write(folder / f"{stem}.wus", 3, {}, [columns([0] * 6, 10)] * 8)
    channel = {2: ("CHW2", 8), 3: ("CHD", 0.5), 4: ("CH_S2", 0.004), 5: ("CH_L2", 9), 6: ("CH_N2", 0.04)}
    write(folder / f"{stem}.rte", 15, channel | {7: ("CH_K2", 0)})
    sub = {2: ("SUB_KM", km2), 5: ("LATITUDE", 46), 6: ("ELEV", elevation), 7: ("IRGAGE", number)}
    sub |= {8: ("ITGAGE", 1), 12: f"{stem}.wgn       | WGNFILE", 31: f"{stem}.pnd", 33: f"{stem}.wus"}
    sub |= dict.fromkeys([20, 37, 39, 41, 43, 45, 47, 49, 51], columns([0] * 6, 8))
    sub |= {16: columns(bands, 8), 18: columns([1 / len(bands) for _ in bands], 8, 3)}
    sub |= {21: ("PLAPS", 100), 22: ("TLAPS", -6), 25: ("CH_L1", 7), 26: ("CH_S1", 0.02)}
    sub |= {28: ("CH_K1", 0), 29: ("CH_N1", 0.05), 53: ("HRUTOT", 2)}
    hrus = [f"{number:05}{hru:04}" for hru in (1, 2)]
    listed = [f"{hru}.hru{hru}.mgt{hru}.sol{hru}.chm {hru}.gw" for hru in hrus]
    write(folder / f"{stem}.sub", 61, sub, listed)
    write_hru(folder, hrus[0], "OATS", 0.4, 78, "C", [300, 900])
    write_hru(folder, hrus[1], "WOOD", 0.6, 62, "B", [200, 700, 1400])


def write_hru(folder, stem, use, fraction, curve_number, group, depths):
    hru = {1: f" .hru file Luse:{use} Soil: invented Slope: 0-9999", 2: ("HRU_FR", fraction)}
    hru |= {3: ("SLSUBBSN", 60), 4: ("HRU_SLP", 0.08), 5: ("OV_N", 0.15), 9: ("CANMX", 2), 15: ("POT_FR", 0)}
    write(folder / f"{stem}.hru", 24, hru)
    aquifer = {2: ("SHALLST", 500), 4: ("GW_DELAY", 12), 5: ("ALPHA_BF", 0.2), 6: ("GWQMN", 500)}
    aquifer |= {7: ("GW_REVAP", 0.02), 8: ("REVAPMN", 400), 9: ("RCHRG_DP", 0.05), 17: ("ALPHA_BF_D", 0.05)}
    write(folder / f"{stem}.gw", 17, aquifer)
    write(folder / f"{stem}.mgt", 30, {11: ("CN2", curve_number), 25: ("DDRAIN", 0)}, SCHEDULES[use])
    layers = {8: depths, 9: 1.4, 10: 0.14, 11: 25, 13: 18, 17: 0.2}
    soil = {n: f"{' property:':27}{columns(np.broadcast_to(x, len(depths)), 12)}" for n, x in layers.items()}
    write(folder / f"{stem}.sol", 19, {3: f" Soil Hydrologic Group: {group}", 7: " Texture 1 : LOAM", **soil})


@pytest.fixture(scope="session")
def txtinout(tmp_path_factory):
    """Two subbasins of 30 and 20 km2, the upper one with snowy bands. Tests must not change it."""
    folder = tmp_path_factory.mktemp("swat") / "TxtInOut"
    folder.mkdir()
    cio = {7: "fig.fig", 8: ("NBYR", 4), 9: ("IYR", 2001), 14: ("PCPSIM", 1), 21: ("TMPSIM", 1)}
    cio |= dict.fromkeys([36, 37, 40, 41, 42, 43, 44], "") | {35: "pcp1.pcp", 39: "tmp1.tmp"}
    cio |= {47: "basins.bsn   | BSNFILE", 49: "plant.dat    | PLANTDB", 59: ("IPRINT", 1), 60: ("NYSKIP", 0)}
    write(folder / "file.cio", 61, cio)
    basin = {4: ("SFTMP", 1), 5: ("SMTMP", 0.5), 11: ("IPET", 1), 18: ("IEVENT", 0), 58: ("IRTE", 0)}
    write(folder / "basins.bsn", 68, basin)
    write(folder / "plant.dat", 0, {}, PLANTS.splitlines())
    write(folder / "fig.fig", 0, {}, FIG.splitlines())
    write_weather(folder)
    write_subbasin(folder, 1, 30, 1300, [1000, 1600])
    write_subbasin(folder, 2, 20, 700, [])
    return folder


@pytest.fixture
def edited(txtinout, tmp_path):
    """Return a function that replaces, or adds, one line of a copy of the project, and returns the copy."""
    folder = shutil.copytree(txtinout, tmp_path / "edited")

    def edit(name, line, text):
        lines = (folder / name).read_text("latin-1").splitlines() if (folder / name).exists() else []
        lines[line - 1 : line] = [str(text)]
        (folder / name).write_text("\n".join(lines) + "\n", "latin-1")
        return folder

    return edit


@pytest.fixture(scope="session")
def unpacked(real_data, tmp_path_factory):
    """Return a function from a reference variant's name to its TxtInOut folder."""
    root = tmp_path_factory.mktemp("reference")

    def unpack(variant):
        if not (root / variant).exists():
            with tarfile.open(real_data / "swat" / variant / "TxtInOut.tar.xz") as archive:
                archive.extractall(root / variant, filter="data")
        return root / variant / "TxtInOut"

    return unpack
