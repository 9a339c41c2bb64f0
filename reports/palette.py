"""Give each agent one look for the whole report."""

from collections.abc import Iterable
from dataclasses import dataclass

from driftsim.simulator.log.schema import Manifest

# Okabe and Ito's colours, then Paul Tol's. Both sets are made for colour-blind readers.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#999933", "#882255")
_DASHES = ((1, 0), (6, 3), (2, 2), (8, 3, 2, 3))


@dataclass(frozen=True)
class Palette:
    """Some names, each with its place in the sequence of looks. Colours repeat with a new dash."""

    names: tuple[str, ...]
    places: tuple[int, ...]
    cycle: tuple[str, ...]

    @classmethod
    def of(cls, names: Iterable[str], colours: tuple[str, ...] = _COLOURS) -> "Palette":
        distinct = tuple(dict.fromkeys(names))
        return cls(distinct, tuple(range(len(distinct))), colours)

    @classmethod
    def of_run(cls, manifest: Manifest) -> "Palette":
        return cls.of(agent["name"] for cell in manifest["cells"] for agent in cell["scenario"]["agents"])

    def only(self, names: Iterable[str]) -> "Palette":
        wanted = set(names)
        kept = [index for index, name in enumerate(self.names) if name in wanted]
        return Palette(tuple(self.names[i] for i in kept), tuple(self.places[i] for i in kept), self.cycle)

    @property
    def colours(self) -> list[str]:
        return [self.cycle[place % len(self.cycle)] for place in self.places]

    @property
    def dashes(self) -> list[list[int]]:
        return [list(_DASHES[place // len(self.cycle) % len(_DASHES)]) for place in self.places]
