import http.server
import pickle
import threading
from functools import partial
from pathlib import Path

import pytest

from reconstruct.basins.settings import BasinSettings
from reconstruct.core.errors import InputError
from reconstruct.core.source import Source, input_files
from reconstruct.io.tables import read_series


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("")


def source(folder, **settings):
    return Source.model_validate(settings, context={"folder": folder})


def names(paths):
    return [Path(path).name for path in paths]


def test_paths_start_at_the_recipe_and_stay_out_of_the_settings(tmp_path):
    folder = tmp_path / "work [2] *"
    touch(folder, "in/b.csv", "in/a.csv", "in/~$a.csv", "in/z.nc")
    given = pickle.loads(pickle.dumps(source(folder, file="in/*.csv", elevation="in/z.nc")))
    assert names(given.paths()) == ["a.csv", "b.csv"]
    assert names(given.elevation.paths()) == ["z.nc"]
    assert str(tmp_path) not in given.model_dump_json()


@pytest.mark.parametrize("basin", ["007", "a*", "a?", "[ab]", "=1+1", "Чу", "1.10", "{model}", "x/y"])
def test_an_id_is_never_a_pattern(tmp_path, basin):
    touch(tmp_path, f"{basin}.csv", "a.csv", "ab.csv", "7.csv")
    assert source(tmp_path, file="{basin}.csv").paths(basin) == [str(tmp_path / f"{basin}.csv")]


def test_an_id_cannot_lead_out_of_the_folder(tmp_path):
    touch(tmp_path, "other.csv", "gauges/a.csv")
    with pytest.raises(InputError, match="out of the folder"):
        source(tmp_path, file="gauges/{basin}.csv").paths("../other")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"no file matches 'q_A1\.csv'"):
        source(tmp_path, file="q_{basin}.csv").paths("A1")


def test_models_are_those_that_the_names_show(tmp_path):
    touch(tmp_path, "c/pr_INM_CM5_ssp245.nc", "c/pr_GFDL-ESM4_ssp245.nc", "c/pr_MIROC6_ssp585.nc")
    given = source(tmp_path, file="c/pr_{model}_{scenario}.nc", where={"run": "{model}"})
    assert given.values_of("model", scenario="ssp245") == ["GFDL-ESM4", "INM_CM5"]
    filled = given.filled(model="MIROC6", scenario="ssp585")
    assert (names(filled.paths()), filled.where) == (["pr_MIROC6_ssp585.nc"], {"run": "MIROC6"})


def test_input_files_are_all_that_settings_read(tmp_path):
    touch(tmp_path, "b.shp", "b.prj", "b.dbf", "A.tif", "B.tif", "ice.gpkg", "old.gpkg", "unused.csv")
    glaciers = {"file": "ice.gpkg", "other_years": {1850: "old.gpkg"}, "thickness": "absent.tif"}
    settings = BasinSettings.model_validate(
        {"file": "b.shp", "dem": "{basin}.tif", "glaciers": glaciers}, context={"folder": tmp_path}
    )
    assert names(input_files(settings, "A")) == ["b.shp", "b.dbf", "b.prj", "A.tif", "ice.gpkg", "old.gpkg"]
    assert "B.tif" in names(input_files(settings))


def test_a_table_is_read_from_a_server(tmp_path):
    (tmp_path / "A 1.csv").write_text("date,q\n2000-01-01,1.5\n2000-01-02,2.5\n")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        remote = Source(file=f"http://127.0.0.1:{server.server_port}/{{basin}}.csv")
        try:
            assert read_series(remote, ["A 1"])["A 1"].to_series().tolist() == [1.5, 2.5]
            with pytest.raises(InputError, match=r"cannot download .*B\.csv"):
                read_series(remote, ["B"])
        finally:
            server.shutdown()
