"""Runs chains of passes on one shader in the bridge, many to a request."""

from collections.abc import Iterable, Iterator
from functools import partial

from ....ir.builder import Builder
from ....ir.nodes import Function, Shader
from ...model.facts import Facts
from ...model.pass_spec import PassCall
from ...model.step import QUICK, ChainRequest, Failure, Step
from ...model.target import ChainRunner
from ...wire import stream
from ...wire.decode import decode
from .client import BridgeClient
from .postmortem import explain, may_be_inherited
from .process import BridgeDiedError
from .refusals import as_refusal

_INHERITED_DEATH = "a death of Mesa that a new process did not repeat; --sanitize finds its cause"

_UNCHANGED = {
    code + released: Step(progress, released=bool(released))
    for code, progress in enumerate(stream.PROGRESS)
    for released in (0, stream.RELEASED_MEMORY)
}


class _Decoding:
    __slots__ = ("_client", "_shader", "_source", "_words")

    def __init__(self, words: bytes, client: BridgeClient, source: Shader) -> None:
        self._words, self._client, self._source = words, client, source
        self._shader: Shader | None = None

    def __call__(self) -> Shader:
        if self._shader is None:
            self._shader = decode(
                self._words, self._client.dialect, self._source.options, self._source
            )
        return self._shader


class MesaRunner(ChainRunner):
    """Sends the expected chains together, and works out which step a death belongs to."""

    def __init__(self, client: BridgeClient, shader: Shader) -> None:
        self._client = client
        self._source = shader
        self._options = shader.options
        self._usual = "", client.unchecked
        self._option_words = client.options_of(shader)
        self.words = client.encode(shader)
        self._expected: dict[ChainRequest, None] = {}
        self._results: dict[ChainRequest, list[Step] | BridgeDiedError] = {}

    def expect(self, requests: Iterable[ChainRequest]) -> None:
        self._expected = dict.fromkeys(requests)

    def run(self, request: ChainRequest) -> list[Step]:
        is_expected = self._expected.pop(request, False) is None
        if request not in self._results:
            later = (other for other in self._expected if other not in self._results)
            self._send([request, *later] if is_expected else [request])
        if isinstance(result := self._results.pop(request), BridgeDiedError):
            self.seconds_ahead -= result.seconds
            return self._steps_despite(result, request)
        if self._client.unchecked and result:
            return [*result[:-1], result[-1]._replace(unchecked=self._client.unchecked)]
        return result

    def _send(self, requests: list[ChainRequest]) -> None:
        """The first gets its result. A death leaves later ones without."""
        try:
            reply = self._client.exchange(self._option_words, self.words, requests)
        except BridgeDiedError as death:
            self._results[requests[death.chain]] = death.with_traceback(None)
            self.seconds_ahead += death.seconds
            if not (reply := death.reply) and death.chain:
                # The whole bridge is gone, and the earlier results with it.
                self._send(requests[:1])
                return
        self._results.update(zip(requests, self._steps_in(reply, requests), strict=False))

    def _steps_in(self, reply: bytes, requests: list[ChainRequest]) -> Iterator[list[Step]]:
        words, position = memoryview(reply).cast("I"), 0
        for chain, _ in requests:
            if chain and position == len(words):
                return
            steps = []
            for _ in chain:
                code, start = words[position], position + 2
                step = _UNCHANGED[code & ~stream.WITH_FACTS]
                position = start + words[position + 1]
                if position > start:
                    snapshot = reply[4 * start : 4 * position]
                    result = _Decoding(snapshot, self._client, self._source)
                    step = Step(step.progress, result, None, step.released, "", snapshot)
                if code & stream.WITH_FACTS:
                    start, middle = position + 2, position + 2 + words[position]
                    position = middle + words[position + 1]
                    about = _Decoding(reply[4 * middle : 4 * position], self._client, self._source)
                    step = step._replace(facts=Facts(reply[4 * start : 4 * middle], about))
                steps.append(step)
            yield steps

    def _steps_despite(self, death: BridgeDiedError, request: ChainRequest) -> list[Step]:
        """Runs again what it must, to tell which step the death belongs to."""
        chain, settings = request
        failure = explain(death, self._client.bridge.executable)
        # Damage can surface as any failure, so each kind must first happen in a new process.
        kind = tuple(call.spec.name for call in chain[death.step :][:1]), failure.signature
        is_import = death.stage == stream.STAGE_IMPORT
        if death.was_fresh and death.step in (0, stream.BEFORE_ANY_STEP) and not is_import:
            self._client.own_deaths.add(kind)
        if may_be_inherited(death) and (is_import or kind not in self._client.own_deaths):
            steps = self.run(request)
            is_settled = not steps or steps[-1].failure or steps[0].unchecked not in self._usual
            return steps if is_settled else _with_note(steps, _INHERITED_DEATH)
        if is_import:
            raise self._client.refusal(death) from death
        if death.step == stream.BEFORE_ANY_STEP:
            cause = failure.signature.replace("result", "source")
            steps = self.run(ChainRequest(chain, settings.quick))
            return _with_note(steps, f"round trips or kept metadata, as {cause}")
        if death.stage == stream.STAGE_PASS:
            call = chain[death.step]
            failure = as_refusal(
                failure, self._client.specs[call.spec.name], partial(self._dies_so, failure, call)
            )
        # The snapshots of the earlier passes died too, and one of them may be the culprit.
        steps = self.run(ChainRequest(chain[: death.step], settings)) if death.step else []
        return steps if steps and steps[-1].failure else [*steps, Step(failure=failure)]

    def _dies_so(self, failure: Failure, call: PassCall) -> bool:
        """On an empty shader."""
        empty = Builder(Function("main", is_entrypoint=True)).function
        words = self._client.encode(Shader(functions=[empty]))
        try:
            self._client.exchange(self._option_words, words, [ChainRequest((call,), QUICK)])
        except BridgeDiedError as death:
            return explain(death, self._client.bridge.executable).signature == failure.signature
        return False


def _with_note(steps: list[Step], unchecked: str) -> list[Step]:
    return [steps[0]._replace(unchecked=unchecked), *steps[1:]]
