"""Accesses whose buffer or image is picked at run time, from two that nothing else uses."""

from ..ir.flags import Access
from ..ir.nodes import Instr
from .images import Images
from .scope import Scope

_READABLE_WORDS = 8


class Bindings:
    def __init__(self, scope: Scope, images: Images) -> None:
        self.scope = scope
        self.choices = scope.choices
        self.builder = scope.builder
        self.images = images
        self._firsts: dict[str, int] = {}

    def _binding(self, use: str, count: str) -> tuple[Instr, int]:
        """With the access flag that it needs. `count` is the shader's field for such bindings."""
        scope, shader = self.scope, self.scope.program.shader
        if use not in self._firsts:
            self._firsts[use] = getattr(shader, count)
            setattr(shader, count, self._firsts[use] + 2)
        which, is_non_uniform = scope.one_of_two_resources()
        binding = self.builder.alu("iadd", which, scope.constant(self._firsts[use]))
        return binding, Access.NON_UNIFORM * is_non_uniform

    def access(self) -> None:
        scope, choices, builder = self.scope, self.choices, self.builder
        form = choices.choose(4)
        if form == 0:
            binding, access = self._binding("stores", "num_ssbos")
            scope.publish(scope.value(32), binding, access)
        elif form == 1 and self.images.prefix != "image_deref":
            binding, access = self._binding("texels", "num_images")
            zero = scope.constant(0)
            texel = binding, builder.alu("vec4", scope.below(4), zero, zero, zero), zero, zero
            scope.add(
                builder.intrinsic(
                    f"{self.images.prefix}_load",
                    *texel,
                    width=4,
                    access=access,
                    format="r32g32_uint",
                    dest_type="uint32",
                )
            )
        else:
            kind = choices.pick(("ubo", "ssbo"))
            binding, access = self._binding(kind, f"num_{kind}s")
            word = scope.below(2) if choices.chance(0.5) else scope.constant(choices.choose(2))
            offset = builder.alu("ishl", word, scope.constant(2))
            load = builder.intrinsic(f"load_{kind}", binding, offset, access=access, align_mul=4)
            if kind == "ubo":
                load.indices["range"] = 4 * _READABLE_WORDS
            else:
                load.indices["access"] |= Access.RESTRICT
            scope.add(load)
