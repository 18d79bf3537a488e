"""Text files and workbooks: `read_series` for dated values, and `read_table` for any other table.

`Reader` and its types are the contract by which another package adds a format.
"""

from reconstruct.io.tables.contract import Reader, Record, SeriesQuery, Station
from reconstruct.io.tables.plain import read_table
from reconstruct.io.tables.series import read_series
from reconstruct.io.tables.sheets import Sheet

__all__ = ["Reader", "Record", "SeriesQuery", "Sheet", "Station", "read_series", "read_table"]
