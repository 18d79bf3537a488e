"""NeuralHydrology on CAMELS basins, one at a time, with the settings of its single-basin tutorial."""

import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

TUTORIAL = {
    "model": "cudalstm",
    "head": "regression",
    "hidden_size": 20,
    "initial_forget_bias": 3,
    "output_dropout": 0.4,
    "optimizer": "Adam",
    "loss": "MSE",
    "learning_rate": {0: 1e-2, 30: 5e-3, 40: 1e-3},
    "batch_size": 256,
    "epochs": 50,
    "clip_gradient_norm": 1,
    "predict_last_n": 1,
    "seq_length": 365,
}
#: The tutorial's validation, figures, logs and loader processes are left out, which favours the peer.
LEAN = {
    "device": "cpu",
    "num_workers": 0,
    "log_tensorboard": False,
    "save_weights_every": 50,
    "verbose": 0,
    "seed": 1,
}


def fit_peer(recipe: dict[str, Any], folder: Path) -> pd.DataFrame:
    """Train and test on one thread. Return each basin's test NSE and CPU seconds, imports left out."""
    import torch
    from neuralhydrology.evaluation import get_tester
    from neuralhydrology.training.train import start_training
    from neuralhydrology.utils.config import Config

    torch.set_num_threads(1)
    data = xr.load_dataset(recipe["gauges"]["file"]).rename(time="date").drop_encoding()
    (folder / "time_series").mkdir()
    periods = {
        f"{name}_{side}_date": day.strftime("%d/%m/%Y")
        for name, period in recipe["split"].items()
        for side, day in zip(("start", "end"), period, strict=True)
    }
    found = {}
    for basin in recipe["basins"].get("only", data["basin"].to_numpy()):
        data.sel(basin=basin, drop=True).to_netcdf(folder / "time_series" / f"{basin}.nc")
        (folder / "basin.txt").write_text(basin)
        place = {
            "experiment_name": basin,
            "run_dir": str(folder),
            "dataset": "generic",
            "data_dir": str(folder),
        }
        series = {
            "dynamic_inputs": [source["variable"] for source in recipe["forcing"].values()],
            "target_variables": ["q_obs"],
            "clip_targets_to_zero": ["q_obs"],
            **{f"{name}_basin_file": str(folder / "basin.txt") for name in recipe["split"]},
        }
        config, start = Config(TUTORIAL | LEAN | periods | place | series), time.process_time()
        with (folder / "log.txt").open("a") as log, redirect_stdout(log), redirect_stderr(log):
            start_training(config)
            scores = get_tester(config, config.run_dir, "test", True).evaluate(
                save_results=False, metrics=["NSE"]
            )
        found[basin] = {"nse": scores[basin]["1D"]["NSE"], "seconds": time.process_time() - start}
    return pd.DataFrame.from_dict(found, orient="index")
