import re
from datetime import date

import pytest

from reconstruct import InputError, load_recipe
from reconstruct.pipeline.study.recipe_file import read_yaml

MINIMAL = """\
name: test
basins: {file: basins.csv, id: id}
forcing:
  pr: {file: pr.nc}
  tas: {file: tas.nc}
gauges: {file: flow.csv}
"""


@pytest.fixture
def load(tmp_path):
    def loaded(more="", text=MINIMAL, encoding="utf-8"):
        (tmp_path / "reconstruct.yaml").write_bytes((text + more).encode(encoding))
        return load_recipe(tmp_path / "reconstruct.yaml")

    return loaded


def test_the_defaults_are_the_hybrid_with_zero_flow_then_validated_gamma_mapping_and_scaling(load):
    recipe = load("split:\nmetadata:\n")
    assert (recipe.model.kind, recipe.seed, recipe.split.train) == ("hybrid", 0, None)
    zero_flow, *validated = recipe.correction.steps
    assert [zero_flow.kind, *(part.step.kind for part in validated)] == [
        "zero_flow",
        "gamma",
        "linear_scaling",
    ]


def test_the_paper_preset_changes_every_default_but_yields_to_given_keys(load):
    paper, default = load("preset: paper"), load()
    assert all(getattr(paper, key) != getattr(default, key) for key in ("model", "correction", "glue"))
    assert load("preset: paper\ncorrection: none").correction.steps == ()


def test_a_chain_is_found_in_the_folder_beside_the_recipe(load, tmp_path):
    (tmp_path / "bias_correction").mkdir()
    (tmp_path / "bias_correction" / "mine.yaml").write_text("steps: [loci, power]")
    assert [step.kind for step in load("correction: mine").correction.steps] == ["loci", "power"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recipe_saved_by_notepad_is_the_same_recipe(load, encoding):
    assert load(text=MINIMAL.replace("\n", "\r\n"), encoding=encoding) == load()


@pytest.mark.parametrize("name", ["01022500", "NO", "2020-01-01", "1_000", "Нарын 2", "कोसी"])
def test_text_is_not_read_as_a_number_a_date_or_a_truth(load, name):
    assert load(text=MINIMAL.replace("test", name)).name == name


def test_a_quoted_elevation_is_a_number_and_not_a_file(load):
    assert load(text=MINIMAL.replace("tas.nc", "tas.nc, elevation: '316'")).forcing["tas"][0].elevation == 316


def test_bare_years_stand_for_whole_years(load):
    assert load("period: [1901, 2019]").period == (date(1901, 1, 1), date(2019, 12, 31))


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ("modle: hbv", "unknown key 'modle': did you mean 'model'?"),
        ("model: hvb", "did you mean 'hbv'?"),
        ("model: {kind: hbv, run: 100}", "did you mean 'runs'?"),
        ("split: {trian: [2001, 2002]}", "split: unknown key 'trian': did you mean 'train'?"),
        ("split: {train: [2001, 2010], test: [2010, 2012]}", "train and test overlap"),
        ("split: 0.7", "split: give keys and their values, as in {key: value}, not 0.7"),
        ("period: [2019-01-01, 1901-01-01]", "put the first day first"),
        ("period: [2001-02-30, 2002-01-01]", "not '2001-02-30'"),
        ("period: [20010101, 20020101]", "not '20010101'"),
        ("period: 1901-2019", "give the first and the last day"),
        ("correction: papr", "did you mean 'paper'?"),
        ("name: again", "line 7: 'name' is given twice"),
        ("covariates: {lai: {file: {basin}.csv}}", "'single quotes'"),
        ("covariates:\n\tlai: a.csv", "line 8"),
        ("seed: !!python/object/apply:os.getpid []", "could not determine a constructor"),
    ],
)
def test_a_fault_names_the_recipe_the_key_and_the_remedy(load, more, said):
    with pytest.raises(InputError, match=re.escape(said)) as caught:
        load(more)
    assert "reconstruct.yaml" in str(caught.value)


def test_a_source_is_numbered_only_where_a_list_was_given():
    for gauges, key in (
        ({"file": "a", "unit": "mm"}, "gauges"),
        (["a", {"file": "b", "unit": "mm"}], "gauges.2"),
    ):
        with pytest.raises(InputError, match=f"recipe: {key}: unknown key 'unit'"):
            load_recipe({"gauges": gauges})


def test_no_break_spaces_from_a_web_page_are_spaces_but_in_a_name_and_a_lost_space_is_found(tmp_path):
    (path := tmp_path / "a.yaml").write_text("basins:\n\xa0\xa0file:\xa0my\xa0basins.shp\n", "utf-8")
    assert read_yaml(path) == {"basins": {"file": "my\xa0basins.shp"}}
    path.write_text("name: a\nseed:3\nmodel: hbv\n")
    with pytest.raises(InputError, match=r"line 2: .* space after each colon"):
        read_yaml(path)


def test_every_fault_is_listed_at_once(load):
    with pytest.raises(InputError) as caught:
        load("seed: many", text=MINIMAL.replace("gauges: {file: flow.csv}\n", "").replace("test", "../up"))
    assert [line.split(": ")[1].split()[0] for line in str(caught.value).splitlines()] == [
        "name",
        "seed",
    ]
