"""Turns a model into an input for the interpreter."""

from itertools import groupby

from ...ir.nodes import Shader
from ..concrete.inputs import Input, Inputs
from ..concrete.memory import NO_PAGE
from ..concrete.run import run_source
from ..interface import DISTINCT, GLOBAL_KEY, GLOBAL_PAGES, PAGE_BYTES, SIDES, Interface, Resource
from ..policy import Policy
from .solver import Model
from .world import World


def input_of(model: Model, world: World, shader: Shader, fuel: int) -> Input:
    """Raises `NirfuzzError` if its buffers are over the interpreter's limit."""
    sizes = {p.resource.name: model[p.size] for p in world.placements.values()}
    for image in (p for p in world.placements.values() if p.sides):
        *extent, is_apart = (model[side] for side in image.sides)
        names = (f"{image.resource.name}.{side}" for side in SIDES)
        sizes |= dict(zip(names, extent[: len(image.resource.usual_sides)], strict=False))
        sizes |= {} if is_apart else {f"{image.resource.name}.{DISTINCT}": 1}
    layout = _Layout(model, world, Interface(shader, sizes))
    pages: list[int] = []
    # A run puts global pages into slots as it meets them, and one may hold the next one's address.
    for _ in range(GLOBAL_PAGES if GLOBAL_KEY in world.placements else 0):
        inputs = Inputs.of(layout.interface, [layout.input(pages)])
        run = run_source(shader, inputs, Policy.BIT_EXACT, fuel)
        met = [page for page in run.pages[:, 0].tolist() if page != NO_PAGE]
        if met == pages:
            break
        pages = met
    return layout.input(pages)


class _Layout:
    def __init__(self, model: Model, world: World, interface: Interface) -> None:
        self.interface = interface
        self._workgroup = tuple(model[axis] for axis in world.workgroup)
        self._seed = model[world.texture_seed]
        self._spaces = {key: placement.space for key, placement in world.placements.items()}
        self._addresses = {key: model[p.start] for key, p in world.placements.items()}
        self._words: dict[object, dict[int, int]] = {space: {} for space in self._spaces.values()}
        for node, value in model.items():
            if node.op == "apply" and node.detail in self._words and value:
                self._words[node.detail][model[node.args[0]]] = value

    def input(self, pages: list[int]) -> Input:
        result = Input(sizes=dict(self.interface.resized), workgroup=self._workgroup)
        result.undef = self._seed
        for resource in self.interface.resources:
            windows = [(0, self._addresses[resource.key], resource.size)]
            if resource.key == GLOBAL_KEY:
                windows = [
                    (n * PAGE_BYTES, p * PAGE_BYTES, PAGE_BYTES) for n, p in enumerate(pages)
                ]
            result.words[resource.name] = {
                offset + address - start: word
                for offset, start, size in windows
                for address, word in self._words[self._spaces[resource.key]].items()
                if start <= address < start + size
            }
        for _, members in groupby(self.interface.resources, lambda r: self._spaces[r.key]):
            kin = list(members)
            for resource, start in self._overlapping_starts(kin, pages).items():
                result.aliases[resource.name] = (kin[0].name, start - kin[0].home)
        return result

    def _overlapping_starts(self, kin: list[Resource], pages: list[int]) -> dict[Resource, int]:
        """Places for the buffers of one alias class, if they cannot all stay where they are."""
        address = {r: self._addresses[r.key] for r in kin if r.key != GLOBAL_KEY}
        starts: dict[Resource, int] = {}
        free, end, shift, overlaps = kin[0].home, -1, 0, False
        for resource in sorted(address, key=address.__getitem__):
            overlaps |= address[resource] < end
            if address[resource] >= end:
                shift = free - address[resource]
            starts[resource] = address[resource] + shift
            end = max(end, address[resource] + resource.size)
            free = max(free, starts[resource] + resource.padded_size)
        starts = starts if overlaps else {}
        homes = [r.home for r in kin if r.key == GLOBAL_KEY]
        for slot, page in enumerate(pages if homes else ()):
            for resource, at in address.items():
                if -resource.size < (offset := at - page * PAGE_BYTES) < PAGE_BYTES:
                    starts[resource] = homes[0] + slot * PAGE_BYTES + offset
        return starts
