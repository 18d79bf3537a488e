"""Hashes of this package's own code, under which what it computes or compiles is kept."""

import ast
import hashlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
_NAME = "reconstruct"


@cache
def package_digest() -> str:
    """Hash every byte of the package."""
    total = hashlib.sha256()
    for file in sorted(PACKAGE.rglob("*")):
        if "__pycache__" not in file.parts and file.is_file():
            total.update(file.relative_to(PACKAGE).as_posix().encode() + b"\0" + file.read_bytes())
    return total.hexdigest()


@cache
def code_digest(module: str) -> str:
    """Hash a module of the package and all that it imports from the package at its top, at any depth."""
    files = {
        ".".join((_NAME, *file.relative_to(PACKAGE).with_suffix("").parts)).removesuffix(".__init__"): file
        for file in PACKAGE.rglob("*.py")
    }
    sources, waiting = dict[str, bytes](), [module]
    while waiting:
        if (name := waiting.pop()) in files and name not in sources:
            sources[name] = files[name].read_bytes()
            for node in ast.parse(sources[name]).body:
                if isinstance(node, ast.ImportFrom):
                    waiting += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
    return hashlib.sha256(b"\0".join(sources[name] for name in sorted(sources))).hexdigest()
