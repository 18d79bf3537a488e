"""Text files and workbooks: `read_series` for dated values, and `read_table` for any other table."""

from reconstruct.io.tables.plain import read_table
from reconstruct.io.tables.series import read_series

__all__ = ["read_series", "read_table"]
