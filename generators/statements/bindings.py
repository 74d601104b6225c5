"""Accesses whose buffer or image is picked at run time, from two that nothing else uses."""

from ...ir.flags import Access, Mode
from ...ir.nodes import Instr, Variable
from ...ir.types import Array, Image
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
        self._arrays: list[Variable] = []

    def _binding(self, which: Instr, use: str, count: str) -> Instr:
        """`count` is the shader's field for such bindings."""
        scope, shader = self.scope, self.scope.program.shader
        if use not in self._firsts:
            self._firsts[use] = getattr(shader, count)
            setattr(shader, count, self._firsts[use] + 2)
        return self.builder.alu("iadd", which, scope.constant(self._firsts[use]))

    def _element(self, which: Instr) -> Instr:
        """Of one of two arrays of images."""
        shader = self.scope.program.shader
        if len(self._arrays) < 2:
            type_ = Array(Image("1D", False, "uint"), 2)
            name, binding = self.scope.program.name("imgs"), shader.num_images
            var = Variable(
                name, Mode.IMAGE, type_, Access.NON_WRITEABLE, 0, binding, 0, "r32g32_uint"
            )
            shader.num_images += 2
            shader.variables.append(var)
            self._arrays.append(var)
        return self.builder.deref_array(
            self.builder.deref_var(self.choices.pick(self._arrays)), which
        )

    def access(self) -> None:
        """Sometimes in a branch that only the invocations with one index take, as drivers do."""
        scope, builder = self.scope, self.builder
        which, is_non_uniform = scope.one_of_two_resources()
        if not is_non_uniform or self.choices.chance(0.6):
            # Several accesses by one index may share a loop over its values.
            for _ in range(self.choices.pick((1, 1, 2, 3))):
                self._access(which, Access.NON_UNIFORM * is_non_uniform)
            return
        test = builder.alu("ieq", which, scope.constant(self.choices.choose(2)))
        with builder.inside(builder.add_if(test).then_body), scope.nested():
            self._access(which, 0)
            scope.publish_unused()

    def _access(self, which: Instr, access: int) -> None:
        scope, choices, builder = self.scope, self.choices, self.builder
        form, may_move = choices.choose(5), Access.NEVER_WRITTEN * choices.chance(0.5)
        if form == 0:
            binding = self._binding(which, "stores", "num_ssbos")
            scope.publish(
                scope.value(32), binding, access | Access.NON_READABLE * choices.chance(0.3)
            )
        elif form < 3:
            by_deref = self.images.prefix == "image_deref"
            binding = (
                self._element(which) if by_deref else self._binding(which, "texels", "num_images")
            )
            zero = scope.constant(0)
            texel = binding, builder.alu("vec4", scope.below(4), zero, zero, zero), zero, zero
            scope.add(
                builder.intrinsic(
                    f"{self.images.prefix}_load",
                    *texel,
                    width=4,
                    access=access | may_move,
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
