import shutil

import numpy as np
import pandas as pd
import pytest

from reconstruct.core import records
from reconstruct.core.errors import InputError
from reconstruct.io.swat.changes import changed, read_changes, read_ranges
from reconstruct.io.swat.output import read_reach_output
from reconstruct.io.swat.project import Project
from reconstruct.io.swat.reader import read_project
from reconstruct.io.swat.writer import copy_swat


@pytest.fixture(scope="module")
def project(txtinout):
    return read_project(txtinout)


def assert_same_values(one, other):
    assert one.values.keys() == other.values.keys()
    for key, values in one.values.items():
        np.testing.assert_allclose(values, other.values[key], rtol=1e-6, err_msg=key)


def test_a_project_is_read_whatever_the_case_of_its_file_names(project):
    assert project.values["CN2.mgt"].tolist() == [78, 62, 78, 62]
    np.testing.assert_array_equal(project.values["SOL_Z.sol"][0, :3], [300, 900, np.nan])
    assert project.outlet() == (1, 50)
    assert project.outlet(1) == (0, 30)
    assert project.weather.pr_elevation_m.tolist() == [900, 600]
    np.testing.assert_allclose(
        project.weather.series["tasmax"] - project.weather.series["tasmin"], 10, atol=0.11
    )


def test_an_hru_without_a_title_takes_its_plants_name(edited):
    assert read_project(edited("000010002.hru", 1, "my notes")).labels["land_use"][:2] == ["OATS", "WOOD"]


def test_a_project_survives_being_saved(project):
    again = records.loads(records.dumps(project), Project)
    assert_same_values(again, project)
    assert again.reaches == project.reaches
    assert again.weather.days.equals(project.weather.days)


def test_files_resaved_by_an_editor_read_the_same(project, txtinout, tmp_path):
    folder = shutil.copytree(txtinout, tmp_path / "resaved")
    for file in folder.iterdir():
        lines = [line.rstrip() + "  " for line in file.read_text("latin-1").splitlines()]
        file.write_text("\n".join(lines) + "\n\n\n", "utf-8-sig")
    again = read_project(folder / "file.cio")
    assert_same_values(again, project)
    np.testing.assert_array_equal(again.weather.series["pr"], project.weather.series["pr"])


@pytest.mark.parametrize(
    ("file", "line", "text", "name"),
    [
        ("fig.fig", 10, "transfer       4     1     1     1\nfinish", "water transfers"),
        ("000010001.mgt", 25, 900, r"tile drains \(DDRAIN in 000010001.mgt"),
        ("000010001.mgt", 33, "  6  1           2                 25.00000", "irrigation"),
        ("000010001.mgt", 33, "          0.200 10    1             0.90000", "irrigation"),
        ("000010001.mgt", 33, "  6  1           9   90", "grazing"),
        ("000020002.hru", 15, 0.5, "potholes"),
        ("000020000.sub", 28, 5, "transmission losses"),
        ("000020000.wus", 6, "       3.0", "water use"),
        ("basins.bsn", 18, 1, "Green-Ampt"),
        ("basins.bsn", 11, 0, "Priestley-Taylor"),
        ("lup.dat", 1, "    1    1    1 2002 new.dat", "land-use updates"),
    ],
)
def test_what_is_not_modelled_is_refused_by_name(edited, file, line, text, name):
    with pytest.raises(InputError, match=name):
        read_project(edited(file, line, text))


def test_all_refusals_come_at_once(edited):
    edited("000020002.hru", 15, 0.5)
    with pytest.raises(InputError, match=r"tile drains.*potholes"):
        read_project(edited("000010001.mgt", 25, 900))


@pytest.mark.parametrize(
    ("file", "line", "text", "message"),
    [
        ("000010001.gw", 5, "  0,2  | ALPHA_BF", r"000010001.gw, line 5: ALPHA_BF is '0,2'"),
        ("000010001.gw", 1, "title\nmy remark", "line"),
        ("000010001.gw", 3, "0\n0", "GW_DELAY stands where SWAT reads ALPHA_BF"),
        ("000010001.hru", 2, 0.9, "must sum to 1"),
        ("000010001.mgt", 32, "  4 10           1   99          1400.00000", "plant 99"),
        ("000010000.sub", 7, 3, "has gauges 1 to 2"),
        ("pcp1.pcp", 14, "", "no line for 2001-01-10"),
        ("pcp1.pcp", 14, "2001009000.0000.0", "repeated"),
        ("pcp1.pcp", 14, "2001010   12000.0", "takes for 1.2"),
        ("pcp1.pcp", 14, "2001010000.0", "-99.0 for a gap"),
        ("file.cio", 14, 2, "weather generator"),
        ("fig.fig", 7, "add            5     4     3     3", "routed twice"),
        ("file.cio", 47, "other.bsn", "no file 'other.bsn'"),
    ],
)
def test_faults_are_named_with_their_place(edited, file, line, text, message):
    with pytest.raises(InputError, match=message):
        read_project(edited(file, line, text))


@pytest.mark.parametrize(
    ("changes", "key", "expected"),
    [
        ({"r__CN2.mgt": -0.5}, "CN2.mgt", [39, 31, 39, 31]),
        ({"A__cn2.mgt__B": 3}, "CN2.mgt", [78, 65, 78, 65]),
        ({"v__CN2.mgt______OATS__2": 70}, "CN2.mgt", [78, 62, 70, 62]),
        ({"v__CN2.mgt": 50, "r__CN2.mgt________1-2": 0.1}, "CN2.mgt", [55] * 4),
        ({"v__CH_K2.rte________2": 5}, "CH_K2.rte", [0, 5]),
        ({"v__BLAI{7}.plant.dat": 6}, "BLAI.plant.dat", [3.5, 6]),
    ],
)
def test_changes_follow_swat_cups_notation(project, changes, key, expected):
    np.testing.assert_allclose(changed(project, changes).values[key], expected)


def test_a_relative_change_that_looks_like_a_percentage_gets_a_warning(project, caplog):
    changed(project, {"r__CN2.mgt": -10, "r__SOL_K().sol": -0.5, "v__SFTMP.bsn": -3})
    assert [message.split()[0] for message in caplog.messages] == ["r__CN2.mgt=-10"]


def test_a_change_to_layers_makes_no_new_layer(project):
    conductivity = changed(project, {"v__SOL_K(2-3).sol": 1}).values["SOL_K.sol"]
    np.testing.assert_array_equal(conductivity[:2, :4], [[25, 1, np.nan, np.nan], [25, 1, 1, np.nan]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("CN2", "notation"),
        ("v__ALPHA_BF.hru", "ALPHA_BF.gw"),
        ("v__CH_K1.sub", "transmission losses"),
        ("v__CN2.mgt______RICE", "matches nothing"),
        ("v__SFTMP.bsn________1", "cannot be chosen"),
        ("v__IPET.bsn", "must be 1 or 2"),
    ],
)
def test_a_change_that_could_do_nothing_or_harm_is_refused(project, change, message):
    with pytest.raises(InputError, match=message):
        changed(project, {change: 3})


def test_swat_cups_lists_are_read(tmp_path):
    path = tmp_path / "par_inf.txt"
    path.write_text(
        "1 : Number of Parameters\n500 : number of simulations\n\nr__CN2.mgt\t-0.2  0.2\n---- notes"
    )
    assert read_ranges(path) == {"r__CN2.mgt": (-0.2, 0.2)}
    path.write_text("r__CN2.mgt -0,1\n")
    with pytest.raises(InputError, match="line 1: cannot read"):
        read_changes(path)


def test_a_copy_holds_the_changes_and_differs_in_nothing_else(project, txtinout, tmp_path):
    changes = {
        "r__CN2.mgt______WOOD": 0.123,
        "r__SOL_AWC(1).sol": 0.111,
        "v__IRTE.bsn": 1,
        "v__SURLAG.hru": 2,
    }
    changes |= {"v__RFINC(8).sub": 12.5, "a__BLAI{7}.plant.dat": 0.25}
    copy = copy_swat(txtinout, tmp_path / "copy", changes)
    assert_same_values(read_project(copy), changed(project, changes))
    before, after = ((folder / "000010002.mgt").read_bytes().split(b"\r\n") for folder in (txtinout, copy))
    assert [line for line in after if line not in before] == [b"     69.62600000    | CN2 : invented [\xb0C]"]
    assert (copy / "basins.bsn").read_bytes().split(b"\r\n")[57].split()[0] == b"1"
    assert (copy / "000010001.mgt").read_bytes() == (txtinout / "000010001.mgt").read_bytes()


def test_a_copy_keeps_the_blank_lines_that_end_a_file(edited, tmp_path):
    copy = copy_swat(edited("000010001.sol", 20, "   \n"), tmp_path / "copy", {"v__SOL_K().sol": 3})
    assert (copy / "000010001.sol").read_bytes().endswith(b"\n   \n\n")


def test_a_copy_replaces_nothing_and_leaves_nothing_when_it_fails(txtinout, tmp_path):
    for target in (tmp_path, txtinout / "inside"):
        with pytest.raises(InputError, match="new folder"):
            copy_swat(txtinout, target, {})
    with pytest.raises(InputError, match="does not fit"):
        copy_swat(txtinout, tmp_path / "copy", {"v__SNOEB(1).sub": 1e9})
    assert not list(tmp_path.iterdir())


def reach_output(folder, stamps, heading="  MON"):
    rows = [
        f"REACH {reach:5} {0:8} {stamp:>5}  0.3000E+02  {step:.4E}  {reach * step:.4E}  0.1000-100"
        for step, stamp in enumerate(stamps)
        for reach in (1, 2)
    ]
    head = f"1\n SWAT\n\n       RCH      GIS {heading}     AREAkm2  FLOW_INcms FLOW_OUTcms  SED_INtons\n"
    (folder / "output.rch").write_text(head + "\n".join(rows) + "\n")
    return folder / "output.rch"


def test_monthly_output_loses_its_summary_rows_and_skipped_years(edited):
    edited("file.cio", 60, 2)
    stamps = [*range(1, 13), 2003, *range(1, 13), 2004, "2.0"]
    flows = read_reach_output(reach_output(edited("file.cio", 59, 0), stamps))
    assert flows.indexes["time"].equals(pd.date_range("2003-01", "2004-12", freq="MS"))
    assert flows["flow_out"].sel(reach=2, time="2004-01-01") == 26


def test_output_with_calendar_dates_needs_no_project(tmp_path):
    flows = read_reach_output(reach_output(tmp_path, ["12 31 2003", " 1  1 2004"], "MO DA   YR"))
    assert flows["flow_out"].sel(reach=2, time="2004-01-01") == 2


def test_output_of_another_period_is_refused(edited):
    with pytest.raises(InputError, match="does not cover"):
        read_reach_output(reach_output(edited("file.cio", 59, 1), range(1, 100)))


def test_swats_own_output_is_read(real_data, unpacked):
    folder = real_data / "swat" / "hu_shipped"
    flows = read_reach_output(folder / "output.rch.xz", project=unpacked("hu_shipped"))
    expected = pd.read_csv(folder / "reach_daily.csv.xz", index_col="date", parse_dates=True)
    np.testing.assert_allclose(flows["flow_out"].sel(reach=3), expected["flow_out_3"])
    assert flows.indexes["time"].equals(expected.index)
