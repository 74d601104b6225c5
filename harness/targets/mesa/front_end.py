"""Runs a build's `spirv_to_nir`, in a process of its own."""

import re
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ....ir.errors import NirfuzzError, UnsupportedError
from ....ir.nodes import Shader
from ....ir.stages import Stage
from ...support.programs import first_error
from ...wire.decode import decode
from ...wire.dialect import Dialect
from .process import bridge_environment

_SECONDS = 60
_OPTIONS = {"max_unroll_iterations": 32}
"""As most drivers have it. Without it, no loop would be unrolled."""
_REASON = re.compile(r"FAILED:\s+(?:In file \S+\s+)?(.*)")
_ASSERTION = re.compile(r"Assertion `.*' failed|NIR validation failed.*")


@dataclass(frozen=True)
class FrontEnd:
    """The bridge of one target, used as a translator."""

    name: str
    executable: Path
    dialect: Dialect

    def translate(self, module: bytes, entry_point: str, is_raw: bool, stage: Stage) -> Shader:
        number = str(self.dialect.enums["stage"].to_mesa[stage])
        command = [self.executable, "raw" if is_raw else "prepared", entry_point, number]
        try:
            result = subprocess.run(
                command,
                input=module,
                capture_output=True,
                env=bridge_environment(),
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise NirfuzzError(
                f"{self.name} took over {_SECONDS} seconds to translate it"
            ) from None
        if result.returncode:
            log = result.stderr.decode(errors="replace")
            if found := _REASON.search(log):
                raise NirfuzzError(f"{self.name}'s spirv_to_nir rejects it: {found[1][:500]}")
            reason = found[0] if (found := _ASSERTION.search(log)) else first_error(log)
            if result.returncode < 0 and not found:
                reason = signal.Signals(-result.returncode).name
            raise NirfuzzError(
                f"{self.name} fails to translate it, and it may be invalid: {reason}"
            )
        try:
            return decode(result.stdout, self.dialect, _OPTIONS)
        except UnsupportedError as error:
            raise UnsupportedError(str(error).removesuffix(" in the pass's output")) from error
