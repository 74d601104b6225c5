"""How unusual a case was to a target's passes."""

_MARKS = 255


class Rarity:
    """Reads the `struct rarity` that a bridge with coverage fills.

    A feature is a block of a pass, or one of its comparisons with equal or neighbouring operands.
    """

    def __init__(self, shared: memoryview) -> None:
        self._counts, self._mark = shared[:8].cast("I"), shared[8:9]

    def begin_case(self) -> None:
        self._counts[0] = self._counts[1] = 0
        self._mark[0] = self._mark[0] % _MARKS + 1

    @property
    def new(self) -> int:
        """The features of this case that no earlier one has met."""
        return self._counts[0]

    @property
    def rare(self) -> int:
        """Those that fewer than four have."""
        return self._counts[1]
