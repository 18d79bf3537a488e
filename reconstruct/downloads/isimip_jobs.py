"""ISIMIP's search, and the jobs in which its server cuts boxes out of global files.

The server ends a job that takes too long, calls one finished although some of its files failed, and
answers the same request with the same job for a week.
"""

import hashlib
import random
import re
import time
import zipfile
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from isimip_client.client import ISIMIPClient
from pydantic import BaseModel, Field

from reconstruct.core.errors import Findings, InputError
from reconstruct.downloads.boxes import Box
from reconstruct.downloads.fetching import WORK_FOLDER, understood, verify_zip
from reconstruct.downloads.web import Web

POLL_SECONDS = 10.0
#: The server's limit of files in a job, and ours of jobs in its queue.
_MOST_FILES, _MOST_JOBS = 32, 8
_WAITING = ("queued", "started", "deferred", "scheduled")


class GlobalFile(NamedTuple):
    """A file of ISIMIP's repository."""

    path: str
    checksum: str

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name


class Request(NamedTuple):
    """Files to cut to a box for a folder. A `nudge`, in degrees, makes a new job of the same cells."""

    files: tuple[GlobalFile, ...]
    box: Box
    folder: Path
    nudge: float = 0

    def retries(self, failed: Sequence[GlobalFile]) -> list["Request"]:
        """Ask for the files that failed in two halves. A lone one gets one more try."""
        if len(self.files) == 1:
            return [] if self.nudge else [self._replace(nudge=random.randint(1, 10**5) / 10**6)]
        halves = failed[: len(failed) // 2], failed[len(failed) // 2 :]
        return [self._replace(files=tuple(half)) for half in halves if half]


class _Job(BaseModel):
    status: str
    job_url: str = ""
    file_url: str = ""
    meta: dict[str, Any] = Field(default_factory=dict)


class Client(ISIMIPClient):
    """ISIMIP's own client, with the timeouts, retries and reasons that its requests lack."""

    def __init__(self, web: Web) -> None:
        super().__init__(data_url=web.addresses["isimip-data"], files_api_url=web.addresses["isimip-files"])
        self.web = web

    def get(self, url: str, params: dict[str, Any] | None = None) -> Any:
        return self.web.json(url, params=params)

    def post_job(self, data: dict[str, Any], uploads: None = None, poll: None = None) -> _Job:
        return _Job.model_validate(self.web.json(self.files_api_url, "POST", json=data))

    def global_files(self, forcing: str, scenario: str, variable: str) -> list[GlobalFile]:
        datasets = self.datasets(
            simulation_round="ISIMIP3a",
            product="InputData",
            climate_forcing=forcing,
            climate_scenario=scenario,
            climate_variable=variable,
            page_size=100,
        )
        return [
            GlobalFile(file["path"], file["checksum"]) for dataset in datasets for file in dataset["files"]
        ]

    def submit(self, request: Request) -> _Job:
        box = request.box._replace(west=request.box.west + request.nudge)
        return self.cutout_bbox([file.path for file in request.files], *box)

    def ended(self, job: _Job) -> _Job:
        """Wait for a job."""
        while job.status in _WAITING:
            job = _Job.model_validate(self.web.json(job.job_url, expected=[404]) or {"status": "lost"})
            time.sleep(POLL_SECONDS * (job.status in _WAITING))
        return job


def cut_outs(
    client: Client, requests: Sequence[Request], findings: Findings
) -> Iterator[tuple[Request, GlobalFile, zipfile.Path]]:
    """Yield every cut-out that the server can make. Why it cannot make another goes to `findings`."""
    waiting = deque(
        request._replace(files=request.files[start : start + _MOST_FILES])
        for request in requests
        for start in range(0, len(request.files), _MOST_FILES)
    )
    queued: deque[tuple[Request, _Job]] = deque()
    while waiting or queued:
        with findings.collecting(), understood("ISIMIP"):
            # Several jobs are queued, so that the server cuts while we download.
            while waiting and len(queued) < _MOST_JOBS:
                request = waiting.popleft()
                queued.append((request, client.submit(request)))
            request, job = queued.popleft()
            job, failed = client.ended(job), list(request.files)
            if job.status == "finished":
                for file, cut_out in _received(client.web, job, request):
                    failed.remove(file)
                    yield request, file, cut_out
            if failed and not (retries := request.retries(failed)):
                reason = job.meta.get("errors", {}).get(
                    failed[0].name, f"its job is {job.status}, without it"
                )
                raise InputError(f"ISIMIP could not cut {failed[0].name} out, in a new job either: {reason}")
            waiting.extendleft(reversed(retries if failed else []))


def _received(web: Web, job: _Job, request: Request) -> Iterator[tuple[GlobalFile, zipfile.Path]]:
    # The name keeps half of one archive from being continued with another.
    name = hashlib.sha256(repr((job.file_url, request.files)).encode()).hexdigest()[:16]
    if not (path := request.folder / WORK_FOLDER / f"{name}.zip").exists():
        web.download(job.file_url, path, verify_zip)
    with zipfile.ZipFile(path) as archive:
        for file in request.files:
            pattern = "(.*/)?" + re.escape(file.name).replace("_global_", "_.+_")
            if member := next((name for name in archive.namelist() if re.fullmatch(pattern, name)), None):
                yield file, zipfile.Path(archive, member)
    path.unlink()
