"""The passes that ship in Python, as the two targets that need no Mesa."""

from typing import Final

from ...ir.passes import historic, lower_memory_model, opt_cse, opt_if, opt_memcpy, sweep

OWN_TARGETS: Final = {
    "builtin": ("five passes in Python", [opt_if, opt_memcpy, opt_cse, lower_memory_model, sweep]),
    "historic": (
        "the same, with the defects of their first published versions",
        [
            historic.opt_if,
            historic.opt_memcpy,
            opt_cse,
            historic.lower_memory_model,
            historic.sweep,
        ],
    ),
}
"""The description and the passes of each."""
