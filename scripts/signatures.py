"""The Griffe extension that gives each parameter of the Python reference its own type and default.

Griffe gives all names of an entry such as ``recipe, workers`` those of the first name, and it takes the first
of some choices for the default.
"""

from typing import Any

import griffe


class OwnSignatures(griffe.Extension):
    def on_function_instance(self, *, func: griffe.Function, **_: Any) -> None:
        signature = func.parameters
        for section in func.docstring.parsed if func.docstring else ():
            for entry in section.value if isinstance(section, griffe.DocstringSectionParameters) else ():
                if entry.name in signature:
                    is_untyped = str(entry.annotation) == "optional" or any(
                        entry.annotation is other.annotation for other in signature
                    )
                    entry.value = signature[entry.name].default
                    entry.annotation = signature[entry.name].annotation if is_untyped else entry.annotation
