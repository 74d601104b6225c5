"""Makes a finding's shader again, from its seed and the campaign's settings."""

from dataclasses import replace
from functools import partial
from importlib.metadata import version

from ...ir.errors import NirfuzzError
from .ledger import Example
from .settings import Job, Settings
from .worker import Worker


def regenerate(settings: Settings, example: Example) -> str:
    """The case as it was found. One that a mutator or the reducer made comes from the store."""
    origin = example.sample.origin
    if origin.case is None:
        return example.original
    worker = Worker(Job(replace(settings, seed=origin.seed), prove_share=1))
    try:
        runner = worker.runner
        runner.keeps_every_hit = True
        runner.run_case(origin.case, partial(runner.trials.numbered, origin.case))
    finally:
        worker.close()
    texts = [s.text for s in runner.result.samples if s.symptom == example.sample.symptom]
    if not texts:
        raise NirfuzzError(
            f"case {origin.case} of seed {origin.seed} did not fail in that way again: nirfuzz "
            f"{origin.version} found it, and this is {version('nirfuzz')}"
        )
    return example.original if example.original in texts else texts[0]
