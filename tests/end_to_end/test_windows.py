"""What Windows does differently, as far as any system can show it."""

import io
import sys
import zipfile

import pytest

import reconstruct
from reconstruct.cli.output import say
from reconstruct.core.source import Source


def test_no_open_file_is_moved_or_removed_from_a_zipped_download_to_a_second_release(fresh, windows_rules):
    for path in list(fresh.folder.glob("inputs/weather/*_pr_*.nc")):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            archive.write(path, "data_0.nc")
        path.write_bytes(packed.getvalue())
    fresh.run()
    fresh.set(metadata={"title": "Invented rivers"})
    assert reconstruct.verify(fresh.run().release.url) == []
    assert len(fresh.versions()) == 2
    assert reconstruct.prune(fresh.folder, days=0)[0] > 0


def test_output_in_a_code_page_spells_out_the_letters_that_it_lacks(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    say("Чу: 3 m³/s")
    assert written.getvalue().strip() == b"\\u0427\\u0443: 3 m\xb3/s"


def test_models_are_found_by_a_pattern_with_backslashes(tmp_path):
    (tmp_path / "cmip").mkdir()
    (tmp_path / "cmip\\MIROC6_pr.nc").touch()
    source = Source.model_validate("cmip\\{model}_pr.nc", context={"folder": tmp_path})
    assert source.values_of("model") == ["MIROC6"]


def test_a_path_with_backslashes_between_double_quotes_is_explained(fresh):
    recipe = fresh.recipe.read_text("utf-8")
    fresh.recipe.write_text(recipe.replace("inputs/dem.tif", r'"D:\rasters\elevation.tif"'), "utf-8")
    with pytest.raises(reconstruct.InputError, match=r"dem.*single quotes"):
        reconstruct.load_recipe(fresh.recipe)
