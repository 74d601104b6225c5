"""How unusual a case was to a target's passes."""

_MARKS = 255


class Rarity:
    """Reads the `struct rarity` that a bridge with coverage fills.

    A feature is a block of a pass, or one of its comparisons with equal or neighbouring operands.
    """

    def __init__(self, shared: memoryview) -> None:
        self._count, self._mark = shared[:4].cast("I"), shared[4:5]

    def begin_case(self) -> None:
        self._count[0] = 0
        self._mark[0] = self._mark[0] % _MARKS + 1

    @property
    def rare(self) -> int:
        """The features of this case that fewer than four earlier ones have met."""
        return self._count[0]
