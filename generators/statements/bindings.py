"""Accesses whose buffer or image is picked at run time, from two that nothing else uses."""

from ...ir.flags import Access
from ...ir.nodes import Instr
from ..scope import Scope
from .images import Images

_READABLE_WORDS = 8


class Bindings:
    """Adds accesses whose binding is computed."""

    def __init__(self, scope: Scope, images: Images) -> None:
        self.scope = scope
        self.choices = scope.choices
        self.builder = scope.builder
        self.images = images
        self._firsts: dict[str, int] = {}

    def _binding(self, which: Instr, use: str, count: str) -> Instr:
        """`count` is the shader's field for such bindings."""
        scope, shader = self.scope, self.scope.program.shader
        if use not in self._firsts:
            self._firsts[use] = getattr(shader, count)
            setattr(shader, count, self._firsts[use] + 2)
        return self.builder.alu("iadd", which, scope.constant(self._firsts[use]))

    def access(self) -> None:
        """Sometimes in a branch that only the invocations with one index take, as drivers do."""
        scope, builder = self.scope, self.builder
        which, is_non_uniform = scope.one_of_two_resources()
        if not is_non_uniform or self.choices.chance(0.6):
            self._access(which, Access.NON_UNIFORM * is_non_uniform)
            return
        test = builder.alu("ieq", which, scope.constant(self.choices.choose(2)))
        with builder.inside(builder.add_if(test).then_body), scope.nested():
            self._access(which, 0)
            scope.publish_unused()

    def _access(self, which: Instr, access: int) -> None:
        scope, choices, builder = self.scope, self.choices, self.builder
        form = choices.choose(4)
        if form == 0:
            binding = self._binding(which, "stores", "num_ssbos")
            scope.publish(
                scope.value(32), binding, access | Access.NON_READABLE * choices.chance(0.3)
            )
        elif form == 1 and self.images.prefix != "image_deref":
            binding = self._binding(which, "texels", "num_images")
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
            binding = self._binding(which, kind, f"num_{kind}s")
            word = scope.below(2) if choices.chance(0.5) else scope.constant(choices.choose(2))
            offset = builder.alu("ishl", word, scope.constant(2))
            load = builder.intrinsic(f"load_{kind}", binding, offset, access=access, align_mul=4)
            if kind == "ubo":
                load.indices["range"] = 4 * _READABLE_WORDS
            else:
                load.indices["access"] |= Access.RESTRICT
            scope.add(load)
