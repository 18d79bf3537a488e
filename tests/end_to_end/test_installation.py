"""Compiled kernels in an installation that cannot be written to."""

import os
import shutil
import subprocess
import sys

import pytest

from reconstruct.core.code import PACKAGE

PROBE = """
from reconstruct.core.compiled import kernel
from reconstruct.analysis.scale import scaled

@kernel
def answer():
    return scaled(21)
"""
HELPER = "from reconstruct.core.simd import inline\n\n@inline\ndef scaled(x):\n    return {} * x\n"
CALL = "from reconstruct.models.probe import answer; print(answer(), len(answer.stats.cache_misses))"


@pytest.fixture(params=["with a home", "without a home"])
def python(request, tmp_path):
    """Start Python on a copy of the package. Files stand where caches would go, which stops root too."""
    package = shutil.copytree(PACKAGE, tmp_path / "reconstruct", ignore=shutil.ignore_patterns("__pycache__"))
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    (tmp_path / "tmp").mkdir()
    (tmp_path / "home").mkdir() if request.param == "with a home" else (tmp_path / "home").touch()
    kept = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    places = {"HOME": f"{tmp_path}/home", "TMPDIR": f"{tmp_path}/tmp", "PYTHONPATH": str(tmp_path)}

    def start(*words, **more):
        line = [sys.executable, *words]
        return subprocess.Popen(
            line, cwd=tmp_path, env=kept | places | more, stdout=subprocess.PIPE, text=True
        )

    return start


def printed(process):
    text = process.communicate()[0]
    assert process.returncode == 0
    return text.strip()


def test_every_cached_kernel_is_made_in_one_place():
    assert [path.name for path in PACKAGE.rglob("*.py") if "cache=True" in path.read_text("utf-8")] == [
        "compiled.py"
    ]


@pytest.mark.slow
def test_a_kernel_compiles_once_for_all_processes_and_again_when_a_distant_helper_changes(python, tmp_path):
    (tmp_path / "reconstruct/models/probe.py").write_text(PROBE)
    (helper := tmp_path / "reconstruct/analysis/scale.py").write_text(HELPER.format(2))
    together = [python("-c", CALL), python("-c", CALL)]
    assert sorted(map(printed, together)) == ["42 0", "42 1"]
    helper.write_text(HELPER.format(3))
    assert [printed(python("-c", CALL)) for _ in range(2)] == ["63 1", "63 0"]


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="Windows gives each user a temporary folder")
@pytest.mark.parametrize("python", ["without a home"], indirect=True)
def test_a_folder_that_others_can_write_to_is_never_the_cache(python, tmp_path):
    (planted := tmp_path / "tmp" / f"reconstruct-numba-{os.getuid()}").mkdir()
    planted.chmod(0o777)
    folder = printed(python("-c", "import numba, reconstruct.core.compiled; print(numba.config.CACHE_DIR)"))
    assert folder.startswith(str(planted.parent)) and folder != str(planted)


@pytest.mark.slow
@pytest.mark.parametrize("python", ["without a home"], indirect=True)
def test_a_second_run_compiles_nothing(python, unpublished, tmp_path):
    run = ["-m", "reconstruct", "run", unpublished.recipe, "--workers", "1", "--workspace"]
    first, second = (printed(python(*run, tmp_path / name, NUMBA_DEBUG_CACHE="1")) for name in "ab")
    assert "data saved" in first
    assert "data loaded" in second and "data saved" not in second
