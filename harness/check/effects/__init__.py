"""What the passes that emulate fixed-function state are meant to do.

Such a pass is judged against its source with the effect applied, in place of the source itself.
"""

from typing import Final

from ....ir.clone import clone
from ....ir.nodes import Shader
from ...model.pass_spec import PassCall
from .of_instructions import OF_INSTRUCTIONS
from .of_interfaces import OF_INTERFACES

EFFECTS: Final = OF_INSTRUCTIONS | OF_INTERFACES


def with_effect(shader: Shader, call: PassCall) -> Shader:
    """A copy, which means what the result of `call` should."""
    whole = clone(shader)
    for stage in (stage for stage in whole.stages if stage.stage in call.spec.stages):
        EFFECTS[call.spec.effect](stage, call.named_arguments, whole.options)
    return whole
