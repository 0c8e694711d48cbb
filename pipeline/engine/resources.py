"""What a job may use. None of it changes a result."""

from dataclasses import dataclass
from functools import cached_property

from ...data.support.errors import DataError
from ...data.support.sizes import format_size, parse_size
from ...data.support.threads import thread_count
from .machine import memory_limit

BASE_MEMORY = 300e6  # Python, the libraries and the compiled kernels
DEFAULT_SHARE = 3 / 4  # of the machine's memory; the rest is for mapped shards and other programs


@dataclass(frozen=True)
class Resources:
    """`n_jobs` and `memory` as `ImageClassifier` takes them. Each is worked out only if it is needed."""

    n_jobs: int | None = -1
    memory: str | float | None = None

    @cached_property
    def threads(self) -> int:
        """How many threads may work at once."""
        return thread_count(self.n_jobs)

    @cached_property
    def budget(self) -> int:
        """The bytes that the job may hold."""
        return int(memory_limit() * DEFAULT_SHARE) if self.memory is None else parse_size(self.memory, "memory")

    def require_memory(self, needed: float, what: str) -> None:
        """Raise unless this many bytes fit in the budget. `what` names the step for the message."""
        if BASE_MEMORY + needed > self.budget:
            raise DataError(
                f"{what} needs about {format_size(BASE_MEMORY + needed)} of memory, and the budget is "
                f"{format_size(self.budget)}. Raise --memory, or use a smaller preset."
            )

    def threads_within_budget(self, needed_by_each: float, what: str) -> int:
        """How many threads can each hold this many bytes. Raises if not even one can."""
        self.require_memory(needed_by_each, what)
        return min(self.threads, int((self.budget - BASE_MEMORY) // max(needed_by_each, 1)))
