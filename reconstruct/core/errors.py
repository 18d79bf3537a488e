"""Errors that users can act on, and a collector that reports many of them in one pass."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

#: What a finding is about, for the few that code must tell apart. No code reads a message.
Topic = Literal["impossible values", "pet method", "no gauge record"] | None


class ReconstructError(Exception):
    """A fault whose message names the cause and the remedy. Commands print it without a traceback."""


class InputError(ReconstructError, ValueError):
    """Input that would make a result wrong.

    Parameters
    ----------
    message : str
        What was found, where, and the remedy. Several faults stand one to a line.
    topic : str, optional
        What it is about, for code that must tell one kind of fault from another.
    """

    def __init__(self, message: str, topic: Topic = None) -> None:
        super().__init__(message)
        self.topic = topic


@dataclass(frozen=True)
class Finding:
    """One observation about the inputs. An error stops a run; a note goes into the log and the release."""

    level: Literal["error", "note"]
    message: str
    basin: str | None = None
    topic: Topic = None

    def __str__(self) -> str:
        return self.message if self.basin is None else f"basin {self.basin}: {self.message}"


class Findings:
    """Errors and notes gathered while reading inputs.

    >>> findings = Findings()
    >>> with findings.collecting(basin="A1"):
    ...     raise InputError("no gauge file")
    >>> str(findings.errors[0])
    'basin A1: no gauge file'
    """

    def __init__(self, findings: Iterable[Finding] = ()) -> None:
        self._findings: dict[Finding, None] = {}
        # Errors are asked for once for each basin, so finding them must not cost a pass over all notes.
        self._errors: dict[Finding, None] = {}
        self.add(*findings)

    def add(self, *findings: Finding) -> None:
        """Keep each finding once."""
        self._findings.update(dict.fromkeys(findings))
        self._errors.update({finding: None for finding in findings if finding.level == "error"})

    def note(self, message: str, basin: str | None = None, topic: Topic = None) -> None:
        self.add(Finding("note", message, basin, topic))

    def error(self, message: str, basin: str | None = None) -> None:
        self.add(Finding("error", message, basin))

    @property
    def items(self) -> list[Finding]:
        return list(self._findings)

    @property
    def count(self) -> int:
        return len(self._findings)

    @property
    def errors(self) -> list[Finding]:
        return list(self._errors)

    @property
    def notes(self) -> list[Finding]:
        return [finding for finding in self.items if finding.level == "note"]

    @contextmanager
    def collecting(self, basin: str | None = None) -> Iterator[None]:
        """Record an `InputError` raised in the block, and carry on after it."""
        try:
            yield
        except InputError as fault:
            self.add(Finding("error", str(fault), basin, fault.topic))

    def raise_errors(self) -> None:
        """Raise one `InputError` that lists every error, if there is any."""
        if self.errors:
            raise InputError("\n".join(map(str, self.errors)))
