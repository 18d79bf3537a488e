"""Which climate models a recipe's files hold, and the sources of each of their runs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import pandas as pd

from reconstruct.climate.settings import HISTORICAL, Climate
from reconstruct.core.errors import InputError
from reconstruct.core.source import NoSuchFile
from reconstruct.forcing.settings import ForcingSource
from reconstruct.io.kinds import is_table
from reconstruct.io.messages import file_name, naming
from reconstruct.io.tables import read_table
from reconstruct.io.tables.names import find_column, folded, require_column

Sources = dict[str, tuple[ForcingSource, ...]]

_BLANK = ("", "na", "nan")


def _holds(source: ForcingSource, placeholder: str) -> bool:
    return placeholder in source.model_dump_json(exclude={"elevation"})


class Inventory:
    """The runs in the files of a ``climate`` section.

    A long table of many runs is parsed once and cut into a file for each, inside `folder`.
    """

    def __init__(self, settings: Climate, folder: Path) -> None:
        self._settings, self._folder = settings, folder
        self._table = cache(read_table)
        self._groups: dict[object, dict[tuple[str, ...], pd.DataFrame]] = {}
        self._files: dict[object, Path] = {}

    def models(self) -> list[str]:
        """Name the models: those listed, or those that files' names or a table's column show."""
        settings = self._settings
        models = list(settings.models) or self._models_shown()
        for name, listed in settings.forcing.items():
            # The same values would otherwise be published under several names.
            if len(models) > 1 and not all(_holds(source, "{model}") for source in listed):
                raise InputError(
                    f"climate.forcing.{name} has a source without {{model}}, which {', '.join(models)} would "
                    "all read; put {model} in place of the model's name"
                )
            if len(settings.scenarios) > 1 and not any(_holds(source, "{scenario}") for source in listed):
                raise InputError(
                    f"climate.forcing.{name} has no {{scenario}}, so {' and '.join(settings.scenarios)} "
                    "would be the same; put {scenario} in place of the scenario's name, or list only one"
                )
        return models

    def sources(self, model: str, scenario: str) -> Sources:
        """Return the variables that a run has, each with those of its sources that hold it."""
        variables = {}
        for name, listed in self._settings.forcing.items():
            # Beside sources that name their scenario, one that names none is the history.
            named = tuple(source for source in listed if _holds(source, "{scenario}"))
            fitting = named if named and scenario != HISTORICAL else listed
            variables[name] = [self._of_run(name, source, model, scenario) for source in fitting]
        return {name: tuple(filter(None, sources)) for name, sources in variables.items() if any(sources)}

    def _models_shown(self) -> list[str]:
        sources = [source for listed in self._settings.forcing.values() for source in listed]
        if models := {name for source in sources for name in self._shown(source)}:
            return sorted(models)
        for source in sources:
            if _holds(source, "{model}"):
                source.paths()
                raise InputError(
                    f"{source.file!r} shows no model for {', '.join(self._settings.scenarios)}; correct "
                    "climate.scenarios, or list the names under climate.models"
                )
        return [re.split(r"\.|_?[{*?]", Path(sources[0].file).name)[0] or "model"]

    def _shown(self, source: ForcingSource) -> Iterator[str]:
        columns = [column for column, value in source.where.items() if value == "{model}"]
        for scenario in (HISTORICAL, *self._settings.scenarios):
            paths = []
            with suppress(NoSuchFile):
                paths = source.paths(scenario=scenario)
                yield from source.values_of("model", scenario=scenario)
            for path in filter(is_table, paths) if columns else ():
                yield from filter(None, self._column(source, path, columns[0]).unique())

    def _of_run(self, name: str, source: ForcingSource, model: str, scenario: str) -> ForcingSource | None:
        def fill(text: str) -> str:
            return text.replace("{model}", model).replace("{scenario}", scenario)

        changes = {
            "select": {dim: fill(label) for dim, label in source.select.items()},
            "parameters": {key: fill(value) for key, value in source.parameters.items()},
            "variable": source.variable and fill(source.variable),
            # The pieces of one run follow each other, and need no overlap to be adjusted on.
            "adjust": source.adjust and "adjust" in source.model_fields_set,
        }
        source = source.as_climate_model().filled(model=model, scenario=scenario).model_copy(update=changes)
        try:
            paths = source.paths()
        except NoSuchFile:
            return None
        if not source.where or source.per_basin or len(paths) > 1 or not is_table(paths[0]):
            return source
        return self._rows_of(name, source, paths[0])

    def _column(self, source: ForcingSource, path: str, name: str) -> pd.Series:
        table = self._table(path, source.sheet, tuple(source.where))
        with naming(file_name(path)):
            return table.iloc[:, require_column(list(table), name)]

    def _rows_of(self, name: str, source: ForcingSource, path: str) -> ForcingSource | None:
        layout = path, source.sheet, tuple(source.where)
        table = self._table(*layout)
        if layout not in self._groups:
            keys = [self._column(source, path, column).str.casefold() for column in source.where]
            self._groups[layout] = dict(iter(table.groupby(keys)))
        wanted = tuple(value.casefold() for value in source.where.values())
        rows = self._groups[layout].get(wanted)
        column = find_column(list(table), [folded(source.variable or name)])
        if rows is None or (column is not None and rows.iloc[:, column].str.lower().isin(_BLANK).all()):
            return None
        # Messages give this name, and count lines in this file.
        stem = f"{file_name(path).partition('.')[0]} (this run's rows)"
        file = self._files.setdefault((layout, wanted), self._folder / str(len(self._files)) / f"{stem}.csv")
        if not file.exists():
            file.parent.mkdir(parents=True)
            rows.to_csv(file, sep="\t", index=False)
        # The rows alone may not show which mark is the decimal one.
        decimal = source.decimal or {".": ".", ",": ","}.get(table.attrs["decimal"])
        return source.model_copy(update={"file": str(file), "sheet": None, "decimal": decimal})
