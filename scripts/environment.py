"""The development environment that the scripts in this folder share."""

import os
import subprocess
import sys
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
VENV = CHECKOUT / ".venv"


def ready_python() -> Path:
    """Return the Python in RECONSTRUCT_PYTHON, or else that of .venv, which is made unless it is current."""
    if chosen := os.environ.get("RECONSTRUCT_PYTHON"):
        return Path(chosen).absolute()
    python = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp, wanted = VENV / "installed", bytes(CHECKOUT) + (CHECKOUT / "pyproject.toml").read_bytes()
    if python.exists() and stamp.exists() and stamp.read_bytes() == wanted:
        return python
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"Python 3.11 or later is needed, and this is {sys.version.split()[0]}.")
    print("Installing the package and its test tools in .venv; this takes a few minutes.", file=sys.stderr)
    venv.create(VENV, clear=True, symlinks=os.name != "nt", with_pip=True)
    install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    # A PyTorch wheel in pip's find-links, such as a CPU build, saves gigabytes of CUDA. There may be none.
    subprocess.run([python, *install, "--no-index", "--no-deps", "torch"], capture_output=True)
    run(python, *install, "--prefer-binary", "--editable", ".[test]")
    stamp.write_bytes(wanted)
    return python


def run(*command: object) -> None:
    """Run a command in the checkout, and end with its status if it fails."""
    process = subprocess.Popen([str(word) for word in command], cwd=CHECKOUT)
    try:
        status = process.wait()
    except KeyboardInterrupt:
        # The command has had the same Ctrl-C, and needs time to stop in order.
        status = process.wait()
    if status:
        sys.exit(status)
