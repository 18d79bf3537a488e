"""A small invented workspace that tests copy, change and run as a user would."""

import logging
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest
import yaml

import reconstruct
from reconstruct.example.files import outlines, write_inputs
from reconstruct.example.region import EXAMPLE
from reconstruct.execution.stages import Runner

#: Two daily gauges, one of them under ice, and a monthly one. The weather is in files of 2000-2011 and 2012.
SMALL = replace(
    EXAMPLE,
    valleys=tuple(replace(EXAMPLE.valleys[index], years=(2002, 2010)) for index in (1, 2, 3)),
    years=(2000, 2012),
    years_per_file=12,
)
RECIPE = {
    "name": "small",
    "basins": {
        "file": "basins.geojson",
        "id": "id",
        "dem": "inputs/dem.tif",
        "glaciers": {"file": "inputs/glaciers.geojson", "year": 2000},
    },
    "forcing": {name: {"file": f"inputs/weather/*_{name}_*.nc", "variable": name} for name in ("pr", "tas")},
    "gauges": {"file": "inputs/gauges/{basin}.csv", "variable": "discharge", "units": "m3/s"},
    "final_fit": False,
    "model": {"kind": "hbv", "runs": 128, "folds": 2},
}


class Place:
    """A workspace, and what users do in one."""

    def __init__(self, folder):
        self.folder = folder
        self.recipe = folder / "reconstruct.yaml"
        self.outputs = folder / "outputs" / "small"

    def copy(self, folder):
        return Place(shutil.copytree(self.folder, folder))

    def set(self, **keys):
        self.recipe.write_text(yaml.safe_dump(yaml.safe_load(self.recipe.read_text()) | keys))

    def run(self, **options):
        return reconstruct.run(self.recipe, **{"workers": 1} | options)

    def plan(self, **options):
        return reconstruct.plan(self.recipe, workers=1, **options).set_index("basin")

    def start(self, *words, **options):
        """Start the command in a process group of its own, as a shell would."""
        return subprocess.Popen(
            [sys.executable, "-m", "reconstruct", *words],
            cwd=self.folder,
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            **options,
        )

    def gauge_file(self, basin):
        return self.folder / "inputs" / "gauges" / f"{basin}.csv"

    def edit_gauge(self, basin, change):
        flow = pd.read_csv(self.gauge_file(basin), index_col=0, parse_dates=True)["discharge"]
        change(flow).rename("discharge").rename_axis("date").to_csv(self.gauge_file(basin))

    def add_year(self, basin):
        """Give a gauge the year 2011."""
        self.edit_gauge(basin, lambda flow: pd.concat([flow, 1.1 * flow["2010":].shift(365, "D")]))

    def versions(self):
        return sorted(path.name for path in self.outputs.glob("*"))

    def daily(self, version):
        return reconstruct.Published(self.outputs / version).store("daily").load().drop_attrs()


@pytest.fixture(scope="session")
def unpublished(tmp_path_factory):
    place = Place(tmp_path_factory.mktemp("unpublished"))
    write_inputs(SMALL, place.folder / "inputs")
    (place.folder / "basins.geojson").write_text(outlines(SMALL))
    place.recipe.write_text(yaml.safe_dump(RECIPE))
    return place


@pytest.fixture(scope="session")
def first(unpublished, tmp_path_factory):
    """The workspace after one run. Tests that change it take `published`."""
    place = unpublished.copy(tmp_path_factory.mktemp("first") / "workspace")
    place.run()
    return place


@pytest.fixture
def fresh(unpublished, tmp_path):
    return unpublished.copy(tmp_path / "fresh")


@pytest.fixture
def published(first, tmp_path):
    return first.copy(tmp_path / "published")


@pytest.fixture
def computed(monkeypatch):
    """The labels that each stage has had to compute in this process."""
    labels, compute = {}, Runner.compute

    def counting(self, stage, keys, tasks, **options):
        if tasks:
            labels.setdefault(stage, []).extend(tasks)
        return compute(self, stage, keys, tasks, **options)

    monkeypatch.setattr(Runner, "compute", counting)
    return labels


@pytest.fixture
def command(monkeypatch, capsys):
    """Run the command line in this process, giving its status and all that it printed."""
    from reconstruct import cli

    log = logging.getLogger("reconstruct")
    for name, value in {"handlers": [], "propagate": True}.items():
        monkeypatch.setattr(log, name, value)
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)

    def called(*words):
        monkeypatch.setattr(sys, "argv", ["reconstruct", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        printed = capsys.readouterr()
        return ended.value.code, printed.out + printed.err

    yield called
    log.setLevel(logging.NOTSET)
