"""One built driver, running in its host."""

import os
from collections.abc import Collection, Sequence

from ....ir.errors import NirfuzzError
from ...model.driver import WHOLE_DRIVER, StageSource, Trace
from ...model.target import NotAcceptedError
from ...support.programs import first_error
from ...wire import stream
from ...wire.dialect import Dialect
from ..mesa.postmortem import explain, frames_of, may_be_inherited
from ..mesa.process import Bridge, BridgeDiedError
from .home import BuiltDriver, driver_folder
from .pipelines import request_for
from .records import read_trace

_BASE_SECONDS = 10
_WORDS_PER_EXTRA_SECOND = 200
_OF_EVERY_DRIVER = {"MESA_SHADER_CACHE_DISABLE": "true", "VK_ENABLE_PIPELINE_CACHE": "false"}


class Host:
    """Has pipelines compiled. After a death, a new process takes over."""

    def __init__(
        self, target: str, built: BuiltDriver, dialect: Dialect, option_names: Sequence[str]
    ) -> None:
        folder = driver_folder(target, built.driver.name).resolve()
        self._driver, self._library = built.driver, folder / built.library
        self._dialect, self._option_names = dialect, option_names
        self.process = Bridge(folder / "host")
        self.process.environment = {
            **_OF_EVERY_DRIVER,
            **built.driver.environment,
            "NIRFUZZ_DRIVER": str(folder / (built.loader or built.library)),
            "LD_LIBRARY_PATH": os.pathsep.join(
                filter(None, (str(folder), os.environ.get("LD_LIBRARY_PATH")))
            ),
            # By name, as a path with a space in it would be taken for two.
            "LD_PRELOAD": built.shim,
        }

    def compile(self, sources: Sequence[StageSource], known_passes: Collection[str] = ()) -> Trace:
        """Raises `NotAcceptedError` if the driver, or its device, does not take them."""
        for source in (source for source in sources if source.stage in self._driver.lacks):
            raise NotAcceptedError(f"{self._driver.name} has no {source.stage.lower()} stage")
        words = request_for(self._driver.api, sources)
        seconds = _BASE_SECONDS + len(words) // _WORDS_PER_EXTRA_SECOND
        try:
            reply = self.process.exchange(stream.pack([1000 * seconds, *words]), seconds)
        except BridgeDiedError as death:
            if may_be_inherited(death):
                return self.compile(sources, known_passes)
            return self._until(death, known_passes)
        return read_trace(reply, self._dialect, self._option_names)[0]

    def _until(self, death: BridgeDiedError, known_passes: Collection[str]) -> Trace:
        if death.stage == stream.STAGE_IMPORT:
            raise NirfuzzError(f"{self._driver.name} does not start: {first_error(death.log)}")
        trace, validating = read_trace(death.reply, self._dialect, self._option_names)
        trace.failure = explain(death, self._library)
        if death.stage == stream.STAGE_VALIDATE:
            trace.failed_pass = validating
        else:
            # The hook hears a pass's name only when it returns, so the stack must tell.
            names = (name.removeprefix("nir_") for name in frames_of(death.log, self._library))
            passes = [name for name in names if name in known_passes or name in trace.passes]
            trace.failed_pass = passes[-1] if passes else WHOLE_DRIVER
        return trace
