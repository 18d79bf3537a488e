"""What results show in a notebook."""

import json
import re
import subprocess
import sys
from base64 import b64decode
from dataclasses import replace
from html import unescape

import pandas as pd
import pytest

import reconstruct
from reconstruct.commands.main_tables import Table
from reconstruct.notebook.markup import to_html

MARKUP = "<img src=x> $a$ & b"


def column(html, heading):
    """Read one column of the first table that has it."""
    for table in html.split("<table>"):
        rows = [re.findall(r"<t[hd][^>]*>(.*?)</t[hd]>", row) for row in re.findall("<tr>(.*?)</tr>", table)]
        if rows and heading in rows[0]:
            return [unescape(row[rows[0].index(heading)]) for row in rows[1:]]
    raise KeyError(heading)


def pictures(html):
    return [b64decode(data) for data in re.findall(r'src="data:image/png;base64,([^"]+)"', html)]


def test_a_run_shows_its_skill_and_a_hydrograph(published):
    result = published.run()
    assert repr(result) == "<RunResult: small 1.0.0, unchanged>"
    for html in (result._repr_html_(), result.release._repr_html_()):
        assert column(html, "basin") == list(result.skill.index)
        assert list(map(float, column(html, "nse"))) == pytest.approx(list(result.skill["nse"]), abs=1e-3)
        assert [picture[:4] for picture in pictures(html)] == [b"\x89PNG"]


def test_inputs_and_models_show_users_text_as_text(published):
    outlines = json.loads((published.folder / "basins.geojson").read_text())
    outlines["features"][0]["properties"]["name"] = MARKUP
    (published.folder / "basins.geojson").write_text(json.dumps(outlines))
    recipe = reconstruct.load_recipe(published.recipe)
    assert "pr, tas" in recipe._repr_html_()
    with reconstruct.open_study(recipe, workers=1) as study:
        assert repr(study.sites["S1"]) == "<Site: basin S1, with a monthly gauge>"
        for html in (study._repr_html_(), study.sites["N2"]._repr_html_()):
            assert ("&lt;img src=x&gt; $a$ &amp; b" in html, MARKUP in html) == (True, False)
            assert str(study.sites["N2"].split.train[0]) in html
    assert "pr (mm" in reconstruct.load_model(published.outputs / "1.0.0", "N2")._repr_html_()


def test_a_recipe_shows_no_credentials(fresh):
    fresh.set(gauges={"file": "https://me:secret@example.org/q.csv?token=secret", "units": "m3/s"})
    html = reconstruct.load_recipe(fresh.recipe)._repr_html_()
    assert ("q.csv" in html, "secret" in html) == (True, False)


def test_messages_are_shown_whole_and_an_empty_answer_says_what_it_means(published):
    findings, release = reconstruct.check(published.recipe, workers=1), published.outputs / "1.0.0"
    longest = max(findings["message"], key=len)
    assert len(longest) > pd.get_option("display.max_colwidth")
    assert longest in findings._repr_html_()
    assert type(findings.head(0)) is pd.DataFrame
    assert "no new version" in reconstruct.plan(published.recipe, workers=1)._repr_html_()
    assert "do not differ" in reconstruct.diff(release, release)._repr_html_()
    assert "Every file matches" in reconstruct.verify(release)._repr_html_()
    (release / "basins.csv").write_text("")
    assert "basins.csv has been altered" in reconstruct.verify(release)._repr_html_()


def test_a_comparison_shows_its_ranking_and_a_figure(published):
    models = {
        MARKUP: {"kind": "hbv", "runs": 64, "folds": 2},
        "own": {"kind": "hbv", "runs": 128, "folds": 2},
    }
    comparison = reconstruct.compare(published.recipe, models, workers=1)
    html = replace(comparison, failed={("a", "N2"): "too dry", ("b", "N2"): "too cold"})._repr_html_()
    assert "basin N2: a: too dry; b: too cold" in html
    assert set(column(html, "model")) == set(models)
    assert len(pictures(html)) == 1


@pytest.mark.parametrize(("value", "text"), [(0.12345, "0.123"), (12345.6, "12346"), (float("nan"), "")])
def test_a_long_table_is_cut_and_says_so(value, text):
    html = to_html("title", Table("Flows", pd.DataFrame({"flow": [value] * 5}), most=2))
    assert (html.count(f"<td>{text}</td>"), "the first 2 of 5 rows" in html) == (2, True)


def test_a_repr_loads_no_library_for_tables_or_figures():
    code = "import sys, reconstruct.notebook.summaries; print({'matplotlib', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
