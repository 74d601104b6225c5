"""A runner on nirfuzz's interpreter: the SPIR-V is imported, and its workgroups run in turn."""

import struct
from functools import lru_cache
from itertools import product

import numpy as np

from nirfuzz.harness.importing.reader import ImportOptions, import_spirv
from nirfuzz.interp.concrete.inputs import Inputs
from nirfuzz.interp.concrete.memory import NO_PAGE
from nirfuzz.interp.concrete.run import run_source
from nirfuzz.interp.interface import GLOBAL_KEY, GLOBAL_PAGES, Interface, Resource, ResourceKey
from nirfuzz.interp.lowering.images import image_bytes
from nirfuzz.interp.policy import INDETERMINATE, Policy
from nirfuzz.ir import NirfuzzError, UnsupportedError, parse, print_shader
from nirfuzz.ir.flags import Mode

from .dispatch import CannotRunError, PushedAddress, StorageImage, UniformBuffer
from .image_formats import FORMATS

_FUEL = 1 << 16
_PAGE_BYTES = 1 << 12
_WORD = 4


def _key(place, resource):
    if isinstance(resource, StorageImage):
        return ResourceKey(Mode.IMAGE, place.set, place.binding)
    mode = Mode.UBO if isinstance(resource, UniformBuffer) else Mode.SSBO
    return ResourceKey(mode, place.set, place.binding, element=place.element)


def _page(place):
    return 1 + place.offset


def _sizes(dispatch):
    sizes = dict(zip(("dispatch.x", "dispatch.y", "dispatch.z"), dispatch.workgroups, strict=True))
    sizes["global"] = GLOBAL_PAGES * _PAGE_BYTES
    for place, resource in dispatch.resources.items():
        if isinstance(place, PushedAddress):
            continue
        name = Resource(_key(place, resource)).name
        if isinstance(resource, StorageImage):
            sides = zip(("width", "height", "depth"), _sides(resource), strict=True)
            sizes |= {f"{name}.{side}": size for side, size in sides}
        else:
            sizes[name] = len(resource.data)
    return sizes


def _sides(image):
    is_row = image.dimensions == 1
    return (image.width, image.depth, 1) if is_row else (image.width, image.height, image.depth)


def _positions(interface, place, resource):
    """Where each byte of a resource lies in the interpreter's memory, if the shader has it."""
    if (number := interface.numbers.get(_key(place, resource))) is None:
        return None
    start, offsets = interface.resources[number].home, np.arange(len(resource.data))
    if not isinstance(resource, StorageImage):
        return start + offsets
    texel = FORMATS[resource.format].texel_bytes
    start += place.element * image_bytes(_sides(resource))
    return start + offsets // texel * max(texel, _WORD) + offsets % texel


class Interpreter:
    def __init__(self, target, is_raw):
        self._target = target
        self._is_raw = is_raw
        self._shader = lru_cache(maxsize=1)(self._import)

    def _import(self, spirv, specialisation):
        values = {id_: hex(word) for id_, word in specialisation}
        shader = import_spirv(spirv, self._target, ImportOptions(None, values, self._is_raw))
        return parse(print_shader(shader))

    def __call__(self, dispatch):
        try:
            shader = self._shader(dispatch.spirv, tuple(dispatch.specialisation.items()))
            return _Dispatched(shader, dispatch).results()
        except UnsupportedError as error:
            raise CannotRunError(f"unsupported: {error}") from error
        except NirfuzzError as error:
            raise CannotRunError(f"not imported: {error}") from error


class _Dispatched:
    def __init__(self, shader, dispatch):
        self._shader, self._dispatch = shader, dispatch
        self._interface = interface = Interface(shader, _sizes(dispatch))
        self._inputs = Inputs.zeros(interface, 1)
        self._memory = self._inputs.data[0]
        self._pages, self._places = {}, {}
        pushed = bytearray(dispatch.push_constants)
        for place, resource in dispatch.resources.items():
            if isinstance(place, PushedAddress):
                struct.pack_into("<Q", pushed, place.offset, _page(place) * _PAGE_BYTES)
                self._pages[_page(place)] = resource.data.ljust(_PAGE_BYTES, b"\0")
            elif (positions := _positions(interface, place, resource)) is not None:
                self._places[place] = positions
                self._memory[positions] = np.frombuffer(resource.data, np.uint8)
        if constants := self._view(self._memory, ResourceKey(Mode.PUSH_CONST)):
            constants[: len(pushed)] = pushed[: len(constants)]

    def _view(self, memory, key):
        for resource in self._interface.resources:
            if resource.key == key:
                return memoryview(memory[resource.home : resource.home + resource.size])
        return None

    def _slots(self, memory, pages):
        whole = self._view(memory, GLOBAL_KEY)
        return {page: whole[n * _PAGE_BYTES :][:_PAGE_BYTES] for n, page in enumerate(pages)}

    def _run(self):
        """A run gives global pages their slots as it meets them, so the first only finds those."""
        pages = []
        while True:
            for page, slot in self._slots(self._memory, pages).items():
                slot[:] = self._pages.get(page, bytes(_PAGE_BYTES))
            run = run_source(self._shader, self._inputs, Policy.BIT_EXACT, _FUEL)
            if (met := [page for page in run.pages[:, 0].tolist() if page != NO_PAGE]) == pages:
                return run, pages
            pages = met

    def results(self):
        undefined = np.zeros(len(self._memory), bool)
        for group in product(*map(range, self._dispatch.workgroups)):
            self._inputs.workgroup[:, 0] = group
            run, pages = self._run()
            if reason := run.stop_reason(0):
                raise CannotRunError(f"dropped: {reason}")
            undefined = undefined & ~run.written()[0] | (run.marks[0] & INDETERMINATE != 0)
            self._memory[:] = run.memory[0]
            self._pages |= {p: bytes(slot) for p, slot in self._slots(self._memory, pages).items()}
        if undefined.any():
            raise CannotRunError("undefined: it stores a value that NIR leaves open")
        results = {place: resource.data for place, resource in self._dispatch.resources.items()}
        for place, data in results.items():
            if isinstance(place, PushedAddress):
                results[place] = self._pages[_page(place)][: len(data)]
            elif place in self._places:
                results[place] = self._memory[self._places[place]].tobytes()
        return results
