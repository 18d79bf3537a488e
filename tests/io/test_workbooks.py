"""Invented workbooks with a stray cell far from the table."""

import struct
import zipfile

import openpyxl
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from reconstruct.core.errors import InputError
from reconstruct.io.tables import read_table
from reconstruct.io.tables.sheets import read_sheets


@pytest.mark.parametrize("cells", [["Z1048576"], ["XFD5000"], ["XFD9", "D9000"]])
def test_a_stray_cell_changes_nothing_and_takes_little_memory(read_text, tmp_path, monkeypatch, cells):
    book = openpyxl.Workbook()
    for row in [["date", "Q"], *zip(pd.date_range("2001", periods=200).date, range(200), strict=True)]:
        book.active.append(row)
    for cell in cells:
        book.active[cell] = 7
    book.save(tmp_path / "flow.xlsx")
    # calamine's sheets are dense, so they must not be asked for.
    monkeypatch.delattr(CalamineWorkbook, "get_sheet_by_name")
    series = read_text((tmp_path / "flow.xlsx").read_bytes(), name="flow.xlsx")
    table = read_table(str(tmp_path / "flow.xlsx"))
    assert series.to_series().tolist() == table["Q"].astype(int).tolist() == list(range(200))
    (sheet,) = read_sheets(str(tmp_path / "flow.xlsx"))
    assert len(sheet.text) < 10_000
    assert sheet.line_numbers[-2] == book.active.max_row


ODS = (
    b'<table:table ><table:table-row table:number-rows-repeated="4999"/><table:table-row>'
    b'<table:table-cell table:number-columns-repeated="16383"/><table:table-cell office:value-type="float"/>'
)
XLSB = b"\x94\x01\x10" + struct.pack("<4I", 0, 4999, 0, 16383)


@pytest.mark.parametrize(
    ("name", "part", "content"), [("a.ods", "content.xml", ODS), ("a.xlsb", "xl/worksheets/sheet1.bin", XLSB)]
)
def test_other_formats_are_refused_before_they_are_read(tmp_path, name, part, content):
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        archive.writestr(part, content)
    with pytest.raises(InputError, match="as far as cell XFD5000"):
        read_table(str(tmp_path / name))


def test_an_old_workbook_is_refused_too(read_text):
    with pytest.raises(InputError, match="as far as cell IV65536"):
        read_text(struct.pack("<2H2I3H", 0x200, 14, 0, 65536, 0, 256, 0), name="flow.xls")
