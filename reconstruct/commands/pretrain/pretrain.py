"""From a corpus of gauged basins to a file of pretrained weights."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from reconstruct.commands.pretrain.corpus import Record, choose_left_out, place_of, read_records, recipes_of
from reconstruct.core import records
from reconstruct.core.atomic import replace_file
from reconstruct.core.basin import down_river
from reconstruct.core.display import displayed
from reconstruct.core.errors import InputError
from reconstruct.execution.cache import Entry
from reconstruct.execution.stages import Runner
from reconstruct.models.pretrained import inputs
from reconstruct.models.pretrained.donors import choose_donors, same_gauge
from reconstruct.models.pretrained.records import Places, Scaling, halved
from reconstruct.models.pretrained.weights import Network, Weights
from reconstruct.pipeline.study.recipe import RecipeLike
from reconstruct.pipeline.study.study import open_study

log = logging.getLogger(__name__)

#: Of the training's code. A finished leg is used again for as long as this stays.
_REVISION = 1
_LEG_STEPS = 2500
_FEWEST_RECORDS = 10
#: About the size of a worker that holds a million days of records, with its libraries.
_WORKER_GIB, _GIB_PER_MILLION_DAYS = 0.7, 0.35


@displayed("pretrained")
@dataclass(frozen=True)
class Pretrained:
    """What `pretrain` made.

    Attributes
    ----------
    path : Path
        The file of weights, for a model's ``pretrained`` setting.
    scores : pandas.DataFrame
        The daily NSE of each record that was left out, simulated as ungauged, by source and basin.
    """

    path: Path
    scores: pd.DataFrame


def pretrain(
    sources: RecipeLike | list[RecipeLike],
    out: str | Path,
    workspace: str | Path | None = None,
    *,
    steps: int = 15_000,
    networks: int = 4,
    workers: int | None = None,
) -> Pretrained:
    """Train the networks that the hybrid model fine-tunes. Stopped, the same call resumes it.

    Parameters
    ----------
    sources : path, dict or Recipe, or a list of them
        Recipes with daily gauges, whose test years are not read, or corpus folders. Those hold a folder
        ``NAME`` for each set, with ``basins.csv`` and ``NAME.nc``.
    out : path
        The file to write.
    workspace : path, optional
        Where unfinished work is kept, under ``private/``. By default, the folder of `out`.
    steps, networks : int
        The updates of each network, and how many networks.
    workers : int, optional
        Local worker processes. No value depends on it.

    Returns
    -------
    Pretrained

    Raises
    ------
    InputError
        If an input has a fault, or too few basins have daily records.
    """
    from reconstruct.commands.pretrain import left_out

    out, given = Path(out).expanduser().absolute(), sources if isinstance(sources, list) else [sources]
    recipes = [recipe for source in given for recipe in recipes_of(source)]
    entries: dict[tuple[str, str], Entry] = {}
    systems: list[str] = []
    for recipe in recipes:
        with open_study(recipe, workspace or out.parent, workers, refit=True) as study:
            downstream = {name: basin.downstream for name, basin in study.basins.items()}
            for name, entry in read_records(study).items():
                entries[recipe.name, name] = entry
                systems.append([name, *down_river(name, downstream)][-1])
    if len(entries) < _FEWEST_RECORDS:
        raise InputError(f"pretraining needs {_FEWEST_RECORDS} or more daily records, and has {len(entries)}")

    with open_study(recipes[0], workspace or out.parent, workers, refit=True) as study:
        runner, (weights, unseen, days) = study.runner, _untrained(list(entries.values()), systems)
        runner.workers.gib_each = _WORKER_GIB + _GIB_PER_MILLION_DAYS * days / 1e6
        runner.workers.eager = True
        study.choose_device()
        taught = tuple(entry for entry, out_of in zip(entries.values(), unseen, strict=True) if not out_of)
        weights = replace(weights, networks=_train(runner, weights, taught, steps, networks, recipes[0].seed))
        weights = replace(weights, errors=left_out.training_errors(_stored(runner, weights), taught))
        stored, scored = _stored(runner, weights), [key for key in entries if entries[key] not in taught]
        jobs = {"/".join(key): {"weights": stored, "record": entries[key]} for key in scored}
        results = study.map("left-out gauges", left_out.trials, jobs).all_done().values()
    trials = [entry.load(dict[str, left_out.Trial]) for entry in results]
    every = [trial for cases in trials for trial in cases.values()]
    intervals = {
        "daily": left_out.pooled_interval([trial.daily for trial in every], 1),
        "monthly": left_out.pooled_interval([trial.monthly for trial in every], 30),
    }
    replace_file(out, records.dumps(replace(weights, intervals=intervals)))
    scores = [{case: trial.nse for case, trial in cases.items()} for cases in trials]
    return Pretrained(out, pd.DataFrame(scores, pd.MultiIndex.from_tuples(scored, names=["source", "basin"])))


def _untrained(entries: Sequence[Entry], systems: Sequence[str]) -> tuple[Weights, np.ndarray, int]:
    """Choose the records to leave out, and describe the others. Also count their days."""
    brief, periods, days = [], [], 0
    for record in (entry.load(Record) for entry in entries):
        periods.append(record.periods())
        days += len(record.flow)
        # Enough for the scaling: a sample of days, with each input's extremes.
        extremes = [reduction.reduce(record.series) for reduction in (np.fmin, np.fmax)]
        sample = np.vstack([*extremes, record.series[:: len(record.flow) // 200]])
        brief.append(replace(record, series=sample, water=sample[:0], flow=sample[:0], days=sample[:0]))
    static = Scaling.of(list(brief[0].static), np.array([list(record.static.values()) for record in brief]))
    limits = Scaling.of(brief[0].names, np.vstack([record.series[:2] for record in brief]))
    series = Scaling.of(limits.names, np.vstack([record.series[2:] for record in brief]))
    places = [place_of(record, static) for record in brief]
    unseen = choose_left_out(Places.of(places), systems)
    kept = np.flatnonzero(~unseen)
    if unseen.all() or not unseen.any():
        raise InputError("the basins are in too few river systems to leave some out as a test; add others")
    return (
        Weights(
            inputs.VERSION,
            replace(series, low=limits.low, high=limits.high),
            static,
            networks=[],
            gauges=Places.of([places[i] for i in kept]),
            periods=[periods[i] for i in kept],
            errors=np.zeros(len(kept), np.float32),
            intervals={},
        ),
        unseen,
        days,
    )


def _train(
    runner: Runner, weights: Weights, taught: tuple[Entry, ...], steps: int, networks: int, seed: int
) -> list[Network]:
    from reconstruct.commands.pretrain.training import Lesson, days_of, train_leg

    gauges = weights.gauges
    chosen = [choose_donors(gauges, place, same_gauge(gauges, place)) for place in gauges]
    lesson = Lesson(
        taught, weights.series, weights.static.names, gauges.static, *map(np.array, zip(*chosen, strict=True))
    )
    latest: Mapping[str, Entry] = {}
    for first in range(0, steps, _LEG_STEPS):
        log.info("Updates %d to %d of %d.", first + 1, last := min(first + _LEG_STEPS, steps), steps)
        common = {"lesson": lesson, "leg": (first, last), "total": steps, "seed": seed}
        jobs = {str(i): common | {"member": i, "start": latest.get(str(i))} for i in range(networks)}
        latest = runner.map("pretraining", train_leg, jobs, _REVISION).all_done()
    days_of.cache_clear()
    trained = [entry.load(Network) for entry in latest.values()]
    return [Network(halved(n.runoff), halved(n.adapter), n.embeddings.astype(np.float16)) for n in trained]


def _stored(runner: Runner, weights: Weights) -> Entry:
    data = records.dumps(weights)
    return runner.cache.store("weights", runner.digests.of(data), data)
