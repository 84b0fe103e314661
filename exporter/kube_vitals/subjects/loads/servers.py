"""How many API servers there are, and how many of them are read."""

import math

# The chance of taking a request for ended, when a balancer merely chose other servers.
_MISTAKEN_END = 0.001
_MOST_MISSES = 40
# How long indirect signs of more servers are believed.
_SIGNS_LAST = 900


class ServerCensus:
    def __init__(self) -> None:
        self.read = 1
        self._leased = 0
        # Number of servers -> when there was last a sign of that many.
        self._signs: dict[int, float] = {}

    @property
    def known(self) -> int:
        return max(self.read, self._leased, *self._signs)

    @property
    def misses_to_end(self) -> int:
        """How many pages in a row must lack a request. A balancer may choose a server for each page at random."""
        if self.known == 1:
            return 1
        return min(_MOST_MISSES, math.ceil(math.log(_MISTAKEN_END) / math.log(1 - 1 / self.known)))

    def found(self, read: int, leased: int) -> None:
        self.read, self._leased = max(1, read), leased

    def at_least(self, servers: int, now: float) -> None:
        self._signs[servers] = now

    def forget_old(self, now: float) -> None:
        self._signs = {servers: at for servers, at in self._signs.items() if now - at < _SIGNS_LAST}
