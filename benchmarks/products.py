"""Two precipitation products for two Tianshan basins, ranked against a station and by streamflow."""

import tempfile

import reconstruct
from benchmarks.real_data import DATA, read_recipe
from benchmarks.tables import Tables


def measure() -> Tables:
    mswep = DATA / "tianshan_alamedin_alaarcha" / "{basin}_*" / "mswep_precipitation_daily.csv"
    products = {
        "candidates": {"ERA5-Land": None, "MSWEP": {"pr": {"file": str(mswep), "units": "mm/day"}}},
        "observed": {"pr": {"file": str(DATA / "tianshan_alaarcha_1930" / "P.csv"), "units": "mm"}},
    }
    with tempfile.TemporaryDirectory() as folder:
        found = reconstruct.rank_products(
            read_recipe("ala_archa") | {"products": products}, folder, workers=1
        )
    weather = found.weather.query("step == 'monthly'").set_index("product")
    flow = found.streamflow.query("step == 'daily'").set_index("product")
    rows = [
        {
            "Product": product,
            "Station, monthly NSE": f"{scores.nse:.2f}",
            "Station, size of PBIAS": f"{scores.pbias:.0f}%",
            "Station, `cri`": f"{scores.cri:.2f}",
            "Flow, daily NSE": flow.nse[product],
            "Flow, daily KGE": flow.kge[product],
        }
        for product, scores in weather.iterrows()
    ]
    yield "tianshan", rows
