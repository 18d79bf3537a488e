"""Each gauge's record as a CSV file, which later fetches extend and revise but never shorten."""

import csv
import hashlib
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from pathlib import Path

from pydantic import BaseModel

from reconstruct.core.credits import known
from reconstruct.core.errors import InputError
from reconstruct.downloads.agencies import Agency, Canada, Day, England, France, Station
from reconstruct.downloads.fetching import WORK_FOLDER, Fetching, understood
from reconstruct.downloads.settings import FetchSettings, GaugeId
from reconstruct.downloads.usgs import UnitedStates
from reconstruct.execution.progress import tracked

AGENCIES: dict[str, type[Agency]] = {"usgs": UnitedStates, "eccc": Canada, "hubeau": France, "ea": England}

_HEADING = ["date", "discharge (m3/s)", "status", "flag", "set_aside"]
#: Changes are asked for from this long before the last fetch, since they take time to reach a service.
_MARGIN = timedelta(days=14)
#: What a dry run takes a record's length to be.
_USUAL_DAYS = 25_000


class _Receipt(BaseModel):
    """A gauge's station, when its record was last brought up to date, and that file's SHA-256 then."""

    station: Station
    checked: datetime = datetime.min
    sha256: str = ""


def fetch_records(gauges: Sequence[GaugeId], fetching: Fetching) -> dict[GaugeId, Station]:
    """Bring the records up to date, and return every station that is known, from now or from before."""
    receipts: dict[GaugeId, _Receipt] = {}
    for gauge in gauges:
        with suppress(OSError, ValueError):
            receipts[gauge] = _Receipt.model_validate_json(_receipt_file(gauge, fetching).read_bytes())
    for name in dict.fromkeys(gauge.agency for gauge in gauges):
        agency, credit = AGENCIES[name](fetching.web), known(name)
        # The longest unchecked go first, so that fetches which meet a rate limit still come round to all.
        served = [gauge for gauge in gauges if gauge.agency == name]
        served.sort(key=lambda gauge: receipts[gauge].checked if gauge in receipts else datetime.min)
        tally = fetching.start(credit.name, "discharge", served[0].record(fetching.folder).parent, credit)
        with fetching.service(credit.name):
            for gauge in tracked(served, f"Gauges of {credit.name}", len(served)):
                with fetching.findings.collecting(gauge.id), understood(credit.name):
                    if gauge not in receipts:
                        receipts[gauge] = _Receipt(station=agency.station(gauge.id))
                    since = _changed_since(agency, receipts[gauge], gauge.record(fetching.folder))
                    tally.size += agency.bytes_a_day * ((date.today() - since).days if since else _USUAL_DAYS)
                    tally.count(
                        fetching.dry_run or _update(gauge, agency, receipts[gauge].station, since, fetching)
                    )
    return {gauge: receipt.station for gauge, receipt in receipts.items()}


def note_unread(settings: FetchSettings, fetching: Fetching) -> None:
    """Name the gauges of which a run will leave out more than a quarter of the values."""
    for gauge in (gauge for gauge in settings.gauge_ids if gauge.record(fetching.folder).exists()):
        with fetching.findings.collecting(gauge.id):
            counts = Counter(row[2] for row in _read(gauge.record(fetching.folder)).values())
            reasons = {"suspect": "the agency doubts them"}
            if not settings.provisional:
                reasons["provisional"] = "they are not yet approved; `fetch.provisional: true` reads them"
            for status in (status for status in reasons if counts[status] > counts.total() / 4):
                share = f"{counts[status]:,} of its {counts.total():,} days"
                fetching.findings.note(f"{share} will not be read, as {reasons[status]}", gauge.id)


def _receipt_file(gauge: GaugeId, fetching: Fetching) -> Path:
    return gauge.record(fetching.folder).parent / WORK_FOLDER / f"{gauge.id}.json"


def _changed_since(agency: Agency, receipt: _Receipt, record: Path) -> date | None:
    """Give the day from which changes are enough, or None if the whole record must be asked for."""
    intact = record.exists() and hashlib.sha256(record.read_bytes()).hexdigest() == receipt.sha256
    return receipt.checked.date() - _MARGIN if intact and agency.tracks_changes else None


def _update(gauge: GaugeId, agency: Agency, station: Station, since: date | None, fetching: Fetching) -> bool:
    """Merge what the agency sends into a record, and tell whether that changed it."""
    path, checked = gauge.record(fetching.folder), datetime.now()
    received = _by_date(agency.days(station, since))
    if not since and all(day.discharge is None for day in received.values()):
        remedy = "the record that is here is kept" if path.exists() else "remove it from `fetch.gauges`"
        raise InputError(f"the agency sent no daily mean flow; {remedy}")
    rows = _read(path) if path.exists() else {}
    for day in received.values():
        if day.discharge is not None:
            value = f"{day.discharge:.6g}"
            used, aside = ("", value) if day.status == "suspect" else (value, "")
            rows[day.date] = [day.date, used, day.status, day.flag, aside]
        elif row := rows.get(day.date):
            rows[day.date] = [day.date, "", "withdrawn", day.flag, row[1] or row[4]]
    text = io.StringIO()
    text.writelines(
        f"# {' '.join(line.split())}\n" for line in (f"{gauge} {station.name}", str(known(gauge.agency)))
    )
    csv.writer(text, lineterminator="\n").writerows([_HEADING, *sorted(rows.values())])
    changed = fetching.write(path, content := text.getvalue().encode())
    receipt = _Receipt(station=station, checked=checked, sha256=hashlib.sha256(content).hexdigest())
    fetching.write(_receipt_file(gauge, fetching), receipt.model_dump_json(indent=1).encode())
    return changed


def _by_date(days: Iterable[Day]) -> dict[str, Day]:
    """Index days, of which a site that has several series may give a date twice."""
    by_date: dict[str, Day] = {}
    for day in days:
        day = day._replace(date=str(date.fromisoformat(day.date[:10])))
        earlier = by_date.setdefault(day.date, day)
        if earlier.discharge is None:
            by_date[day.date] = day
        elif day.discharge not in (None, earlier.discharge):
            raise InputError(
                f"the agency has several series of its flow, which differ on {day.date}; download the right "
                "one yourself, name it under `gauges`, and move the gauge to `fetch.outlets`"
            )
    return by_date


def _read(path: Path) -> dict[str, list[str]]:
    lines = path.read_text("utf-8", "replace").splitlines()
    heading, *rows = list(csv.reader(line for line in lines if line and not line.startswith("#"))) or [[]]
    with suppress(ValueError):
        if heading == _HEADING and all(len(row) == len(_HEADING) for row in rows):
            return {str(date.fromisoformat(row[0])): row for row in rows}
    raise InputError(f"{path.name} is no longer as `fetch` wrote it; move it away, to get it anew")
