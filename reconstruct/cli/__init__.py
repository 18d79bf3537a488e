"""The command line. Each module holds one command, and imports its work only when it runs."""

import errno
import logging
import os
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from reconstruct.cli.output import printable, say
from reconstruct.core.errors import ReconstructError

COMMANDS = (
    "init",
    "check",
    "run",
    "report",
    "pack",
    "verify",
    "diff",
    "prune",
    "delineate",
    "fetch",
    "products",
    "compare",
    "sensitivity",
    "project",
    "forecast",
    "swat",
    "pretrain",
)

#: Options of the program itself, which may also be typed after a command's name.
_ANYWHERE = ("--quiet", "-q", "--debug")
_THREAD_POOLS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for _name in COMMANDS:
    _module = import_module(f"{__name__}.{_name}")
    if hasattr(_module, "app"):
        app.add_typer(_module.app, name=_name)
    else:
        # Given outright, the summary is wrapped in the list of commands, and not cut short.
        app.command(_name, short_help=_module.command.__doc__)(_module.command)


class _Log(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        text = "Warning: " * (record.levelno == logging.WARNING) + self.format(record)
        # Looked up each time, because a progress bar stands in for stderr while it is shown.
        print(printable(text), file=sys.stderr, flush=True)


_LOG = _Log()


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"streamflow-reconstruct {version('streamflow-reconstruct')}")
        raise typer.Exit


@app.callback()
def _start(
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress or notes.")] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Show the traceback of each failure.")] = False,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Century-long streamflow archives from reanalysis grids and short gauge records."""
    log = logging.getLogger("reconstruct")
    log.setLevel(logging.DEBUG if debug else logging.WARNING if quiet else logging.INFO)
    log.addHandler(_LOG)
    log.propagate = False


def main() -> None:
    """Run a command. The status is 0 if all was done, 1 if not, 2 if it was mistyped and 130 on Ctrl-C."""
    os.environ.update(dict.fromkeys(_THREAD_POOLS, "1"))
    # A job manager's request to stop gets the same orderly end as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(sorted(sys.argv[1:], key=lambda word: word not in _ANYWHERE), prog_name="reconstruct")
    except SystemExit as ended:
        if ended.code == 128 + signal.SIGINT:
            say("Stopped. The work that was finished is kept, and the same command resumes it.", err=True)
        raise
    except (ReconstructError, OSError, MemoryError) as fault:
        logging.getLogger("reconstruct").debug("The command failed.", exc_info=fault)
        for line in _explained(fault).splitlines():
            say(f"Error: {line}", err=True)
        sys.exit(1)


def _explained(fault: Exception) -> str:
    if isinstance(fault, MemoryError):
        return "the memory ran out; run again with fewer --workers to resume"
    if not isinstance(fault, OSError) or not fault.strerror:
        return str(fault)
    text = f"{fault.filename}: {fault.strerror}" if fault.filename else fault.strerror
    if fault.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            f"{text}. Nothing is lost: make room, with `reconstruct prune` perhaps, and run again to resume"
        )
    return text
