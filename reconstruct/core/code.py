"""Names for versions of this package's own code, under which what it computes or compiles is kept."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]

_PREFIX = "reconstruct."
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)


@cache
def package_digest() -> str:
    """Name every byte of the package."""
    total = hashlib.sha256()
    for file in sorted(PACKAGE.rglob("*")):
        if "__pycache__" not in file.parts and file.is_file():
            total.update(file.relative_to(PACKAGE).as_posix().encode() + b"\0" + file.read_bytes())
    return total.hexdigest()


@cache
def code_digest(*modules: str) -> str:
    """Name the code of some modules and of all that they import, without comments, docstrings or layout."""
    return hashlib.sha256("\0".join(_parsed(name)[0] for name in reached(*modules)).encode()).hexdigest()


def reached(*modules: str) -> list[str]:
    """List the package's modules that these import, at any depth and inside functions too, and themselves.

    A name may leave out the package's own. What is imported only for type checking does not count.

    >>> reached("core.seeds", "reconstruct.core.errors", "numpy")
    ['core.errors', 'core.seeds']
    """
    found, waiting = set(), [name.removeprefix(_PREFIX) for name in modules]
    while waiting:
        name = waiting.pop()
        if name not in found and _file(name):
            found.add(name)
            waiting += _parsed(name)[1]
    return sorted(found)


def _file(module: str) -> Path | None:
    stem = PACKAGE.joinpath(*module.split("."))
    # By the folder's own list, since `Hbv` would find hbv.py on a file system that ignores case.
    return next(
        (path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path in _sources(PACKAGE)), None
    )


@cache
def _sources(package: Path) -> frozenset[Path]:
    return frozenset(package.rglob("*.py"))


@cache
def _parsed(module: str) -> tuple[str, list[str]]:
    """Return a module's bare code, and every name that it imports from the package."""
    tree, imported = ast.parse((_file(module) or Path(module)).read_bytes()), []
    for node in _statements(tree):
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]
        elif isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imported += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
    own = [name.removeprefix(_PREFIX) for name in imported if name.startswith(_PREFIX)]
    return f"# {module}\n{ast.unparse(tree)}", own


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        node.body = [ast.Pass()]
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _statements(child)
