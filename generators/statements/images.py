"""Storage images, which one shader reaches by derefs, by indices or by handles."""

from collections.abc import Sequence
from typing import Any

from ...interp.lowering.images import image_extent
from ...ir.flags import Mode
from ...ir.image_formats import IMAGE_FORMATS
from ...ir.nodes import Instr, Variable
from ...ir.types import Image
from ..places import Declarations
from ..scope import Scope
from .deref_access import draw_atomic, draw_obligations

_FORMATS = ("r32_uint", "r32_sint", "r32g32_uint", "r32g32b32a32_uint", "none")


class Images:
    """Declares storage images, and adds accesses to them."""

    def __init__(self, scope: Scope, declarations: Declarations) -> None:
        self.scope = scope
        self.choices = scope.choices
        self.builder = scope.builder
        self.prefix = declarations.image_prefix
        self._images = declarations.images

    def declare(self, format_name: str, dim: str, arrayed: bool = False) -> Variable:
        """The shader gets the variable only if it uses derefs."""
        program = self.scope.program
        type_ = Image(dim, arrayed, "int" if format_name.endswith("sint") else "uint")
        binding = program.shader.num_images
        var = Variable(program.name("img"), Mode.IMAGE, type_, binding=binding, format=format_name)
        program.shader.num_images += 1
        if self.prefix == "image_deref":
            program.shader.variables.append(var)
        return var

    def _any_image(self) -> Variable:
        choices = self.choices
        if not self._images or (len(self._images) == 1 and choices.chance(0.2)):
            dim = choices.pick(("2D", "1D", "3D", "Buf", "2D", "Rect"))
            arrayed = dim in ("1D", "2D") and choices.chance(0.2)
            self._images.append(self.declare(choices.pick(_FORMATS), dim, arrayed))
            return self._images[-1]
        return choices.pick(self._images)

    def texel(self, var: Variable, axes: Sequence[Instr]) -> tuple[list[Instr], dict[str, Any]]:
        """The sources that name a texel, and the indices that are true of it."""
        scope, builder, image = self.scope, self.builder, var.type
        assert isinstance(image, Image)
        by_deref = self.prefix == "image_deref"
        unused = builder.undef(32) if self.choices.chance(0.3) else scope.constant(0)
        handle = builder.deref_var(var) if by_deref else scope.constant(var.binding)
        return [handle, builder.alu("vec4", *axes, *[unused] * (4 - len(axes))), unused], {
            "image_dim": image.dim,
            "image_array": int(image.arrayed),
            "format": "none" if by_deref and self.choices.chance(0.5) else var.format,
            "access": draw_obligations(scope, Mode.IMAGE),
        }

    def access(self) -> None:
        scope, choices, builder, prefix = self.scope, self.choices, self.builder, self.prefix
        var = self._any_image()
        image = var.type
        assert isinstance(image, Image)
        axes = [
            scope.below(2) if choices.chance(0.3) else scope.constant(choices.choose(2))
            for _ in image_extent(image.dim, image.arrayed)
        ]
        texel, indices = self.texel(var, axes)
        action, level = choices.choose(5), scope.constant(0)
        if choices.chance(0.1):
            sizes = builder.intrinsic(f"{prefix}_size", texel[0], level, width=len(axes), **indices)
            scope.add(sizes)
        elif action < 2:
            indices["dest_type"] = f"{image.base}32"
            scope.add(
                builder.intrinsic(f"{prefix}_load", *texel, level, bits=32, width=4, **indices)
            )
        elif action < 4 or len(IMAGE_FORMATS[var.format].sizes) > 1:
            indices["src_type"] = f"{image.base}32"
            value = scope.value(32, 4, safe=True)
            builder.intrinsic(f"{prefix}_store", *texel, value, level, bits=0, width=0, **indices)
        else:
            suffix, data, indices["atomic_op"] = draw_atomic(scope, 32)
            scope.add(
                builder.intrinsic(f"{prefix}_{suffix}", *texel, *data, bits=32, width=1, **indices)
            )
