"""What each kind of lowering is asked to remove, by its arguments and the compiler options."""

from typing import Final

from . import of_memory, of_stages, of_values
from .order import Job

JOBS: Final[dict[str, Job]] = {
    job.__name__.removeprefix("_"): job
    for family in (of_stages, of_memory, of_values)
    for job in family.JOBS
}
