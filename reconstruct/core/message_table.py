"""A table of messages, which pandas would cut short in a notebook."""

import pandas as pd

from reconstruct.core.display import displayed


@displayed("message_table", own_repr=True)
class MessageTable(pd.DataFrame):
    """A DataFrame that a notebook shows with whole sentences. Whatever is derived from it is a plain one."""

    @classmethod
    def of(cls, table: pd.DataFrame, title: str, if_empty: str) -> pd.DataFrame:
        titled = cls(table)
        titled.attrs["title"] = title if len(table) else if_empty
        return titled
