"""Writes the VM's two headers: nirfuzz's own constants, and how one Mesa tree's map to them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from itertools import product

from ....interp import interface, marks, policy
from ....interp.alu.atomics import ATOMIC_UPDATES
from ....interp.alu.ieee import float_bits
from ....interp.alu.kernels import MOVES, SELECTS
from ....interp.concrete import agent, inputs, obligations, run
from ....interp.concrete.lane_masks import OUT_OF_FUEL
from ....interp.concrete.memory import TOO_MANY_PAGES
from ....interp.concrete.promises import REORDERABLE_STORE
from ....interp.lowering import images
from ....interp.lowering.core import COMMUTATIVE_ATOMICS
from ....ir.errors import UnsupportedError
from ....ir.flags import ATOMIC_OPS, IMAGE_DIMS, SCOPES, Access, AluFlag, Mode, Semantics
from ....ir.image_formats import IMAGE_FORMATS
from ....ir.intrinsics import ENUM_INDICES, IGNORED_INDICES, INTRINSICS, REDUCTION_OPS
from ....ir.limits import MAX_MEMORY_BYTES
from ....ir.nodes import USUAL_SUBGROUP_SIZE
from ....ir.opcodes import AluOp
from ....ir.stage_intrinsics import STAGE_INTRINSICS
from ....ir.types import RUNTIME_ARRAY_LENGTH, SCALARS
from ...wire import stage_io, stream
from ...wire.decode import TEX_PARAMETER_WORDS
from ...wire.dialect import BIT_SET_OF_INDEX, BIT_SETS, ENUMS, Dialect, IntrinsicForm
from ..rules_in_force import BarrierRule
from . import protocol

_TAGS = "ALU CONST INTRINSIC DEREF UNDEF PHI CALL JUMP TEX BLOCK IF LOOP END"
_ENUMS: dict[str, type[Enum]] = {
    "policy": policy.Policy,
    "barrier_rule": BarrierRule,
    "answer": protocol.Answer,
    "key": protocol.Key,
}
_NUMBERS = {
    "FRAME_SLOT_WORDS": protocol.FRAME_SLOT_WORDS,
    "INFO_WORDS": stage_io.INFO_WORDS,
    "SLOT_WORDS": stage_io.SLOT_WORDS,
    "GLOBAL_PAGES": interface.GLOBAL_PAGES,
    "IMAGE_BYTES": images.IMAGE_BYTES,
    "TEXEL_BYTES": images.TEXEL_BYTES,
    "JUNK_ROWS": inputs.JUNK_ROWS,
    "EXTENT_SHIFT": marks.EXTENT_SHIFT,
    "FLAG_BITS": policy.FLAG_BITS,
    "MARK_BY_BIT": policy.BY_BIT,
    "MARK_GROUPED": policy.GROUPED,
    "MARK_SHAPE": marks.SHAPE,
    "MARK_TAINTS": marks.TAINTS,
    "MARK_INDETERMINATE": policy.INDETERMINATE,
    "MARK_INEXACT": policy.INEXACT,
    "MARK_LOOSE": policy.LOOSE,
    "MAX_BARRIERS": agent.MAX_BARRIERS,
    "MAX_KEY_WORDS": protocol.MAX_KEY_WORDS,
    "MAX_MEMORY_BYTES": MAX_MEMORY_BYTES,
    "MAX_OPERANDS": protocol.MAX_OPERANDS,
    "NO_OFFSET": stream.NO_OFFSET,
    "PAGE_BYTES": interface.PAGE_BYTES,
    "POLICY_COUNT": max(member.value for member in policy.Policy) + 1,
    "RUNTIME_ARRAY_LENGTH": RUNTIME_ARRAY_LENGTH,
    "SEMANTICS_LOWERED": obligations.LOWERED,
    "TARGET_FUEL_FACTOR": run.TARGET_FUEL_FACTOR,
    "TARGET_FUEL_MARGIN": run.TARGET_FUEL_MARGIN,
    "TEX_PARAMETER_WORDS": TEX_PARAMETER_WORDS,
    "UNDEF_ONES": inputs.UNDEF_ONES,
    "USUAL_SUBGROUP_SIZE": USUAL_SUBGROUP_SIZE,
    "WORKGROUPS": interface.WORKGROUPS,
    **{f"TAG_{tag}": getattr(stream, tag) for tag in _TAGS.split()},
    **{name: value for name, value in vars(stream).items() if name.startswith("TYPE_")},
}


def _c_name(*words: str) -> str:
    return "_".join(words).replace(" ", "_")


def _braces(items: Iterable[object]) -> str:
    return "{ " + (", ".join(map(str, items)) or "0") + " }"


def _enum(tag: str, prefix: str, names: Iterable[str]) -> str:
    return f"enum {tag} {_braces(_c_name(prefix, name).upper() for name in names)};"


def _valued_enum(tag: str, values: Mapping[str, object]) -> str:
    members = (f"{tag.upper()}_{name} = {value}" for name, value in values.items())
    return f"enum {tag} {_braces(members)};"


def _constants() -> Iterator[str]:
    yield from (f"#define {name} {value}" for name, value in _NUMBERS.items())
    yield f'#define OUT_OF_FUEL "{OUT_OF_FUEL}"'
    yield f'#define REORDERABLE_STORE "{REORDERABLE_STORE}"'
    yield f'#define TOO_MANY_PAGES "{TOO_MANY_PAGES}"'
    for tag, bits in dict(mode=Mode, access=Access, alu=AluFlag, semantics=Semantics).items():  # noqa: C408
        yield _valued_enum(tag, {name: bit for name, bit in vars(bits).items() if name.isupper()})
    for tag, kind in _ENUMS.items():
        yield _valued_enum(tag, {member.name: member.value for member in kind})
    ops = INTRINSICS.values()
    yield _enum("intrinsic_name", "name", ["none", *INTRINSICS])
    yield _enum("action", "action", sorted({op.action for op in ops}))
    yield _enum("role", "role", [*sorted({role for op in ops for role in op.sources}), "count"])
    indices = sorted({index for op in ops for index in op.indices})
    yield _enum("index", "index", [*indices, "unknown", "ignored", "count"])
    yield _enum("", "kind", ("kernel", "move", "select"))
    yield _enum("", "primitive", protocol.PRIMITIVES)
    yield _enum("", "detail", protocol.DETAILS)
    yield _enum("", "scope", SCOPES)
    for what in ("atomic_op", "reduction_op", "deref", "jump", "texture source", "stage"):
        yield _enum("", what, ENUMS[what])


def _numbering(what: str, pairs: Mapping[int, int], is_bit_set: bool) -> str:
    listed = _braces(_braces(pair) for pair in pairs.items())
    fields = (f'"an unknown {what}"', int(is_bit_set), len(pairs), f"(const struct pair[]){listed}")
    return f"static const struct numbering {_c_name(what)}_numbering = {_braces(fields)};"


def _numberings(dialect: Dialect) -> Iterator[str]:
    for what, numbering in dialect.enums.items():
        ours = ENUM_INDICES.get(what) or tuple(ENUMS[what])
        yield _numbering(what, {n: ours.index(k) for k, n in numbering.to_mesa.items()}, False)
    for what, names in BIT_SETS.items():
        known = dialect.constants
        yield _numbering(what, {known[n]: bit for bit, n in names.items() if n in known}, True)


def kernel_opcodes(dialect: Dialect) -> dict[int, AluOp]:
    """The tree's opcodes by number, and after them what each atomic operation stores."""
    first = _first_atomic(dialect)
    updates = {first + ATOMIC_OPS.index(name): op for name, op in ATOMIC_UPDATES.items()}
    own = dialect.opcodes.from_mesa.items()
    return {number: op for number, op in own if not (op.folder and op.folder.problem)} | updates


def _first_atomic(dialect: Dialect) -> int:
    return len(dialect.description["opcodes"])


def _opcode(op: AluOp, is_in_the_tree: bool) -> str:
    kind = "KIND_MOVE" if op in MOVES else "KIND_SELECT" if op in SELECTS else "KIND_KERNEL"
    widths = _braces(operand.width for operand in op.inputs)
    sized_by = 0 if op.sized_by is None else op.sized_by + 1
    return _braces(
        (
            kind,
            len(op.inputs) * is_in_the_tree,
            op.float_flags,
            sized_by,
            int(op.output.kind == "b"),
            widths,
        )
    )


def _slot(form: IntrinsicForm, index: str, is_translated: bool) -> str:
    name = "ignored" if index in IGNORED_INDICES else "unknown"
    numbering = f"&{BIT_SET_OF_INDEX.get(index, index)}_numbering" if is_translated else "NULL"
    return _braces((f"INDEX_{index if index in form.op.indices else name}".upper(), numbering))


def _form(form: IntrinsicForm) -> str:
    op = form.op
    slots = _braces(_slot(form, index, table is not None) for index, table in form.slots)
    return _braces(
        (
            f"NAME_{op.name}".upper(),
            f"ACTION_{op.action}".upper(),
            op.mode,
            int(op.eliminable),
            int(op.name in obligations.ELIGIBLE),
            f'"{op.name} breaks its alignment"',
            len(op.sources),
            len(form.slots),
            _braces(f"[ROLE_{role.upper()}] = {place + 1}" for role, place in op.sources.items()),
            f"(const struct slot[]){slots}" if form.slots else "NULL",
        )
    )


def _stage_forms(dialect: Dialect) -> Iterator[tuple[int, str]]:
    for name in STAGE_INTRINSICS:
        if record := dialect.records.get(name):
            count = stage_io.index_word_count(record)
            slots = _braces(["{ INDEX_IGNORED }"] * count)
            fields = (
                ".action = ACTION_NOP",
                f".num_srcs = {len(record.source_widths)}",
                f".num_slots = {count}",
                f".slots = (const struct slot[]){slots}",
                ".is_of_a_stage = true",
            )
            yield dialect.intrinsic_numbers[name], _braces(fields)


def _extent(dim: str, arrayed: bool) -> str:
    with suppress(UnsupportedError):
        return _braces(images.image_extent(dim, arrayed))
    return _braces(())


def _array(declaration: str, entries: Mapping[object, object] | Iterable[object]) -> str:
    pairs = entries.items() if isinstance(entries, Mapping) else enumerate(entries)
    lines = "".join(f"   [{place}] = {entry},\n" for place, entry in pairs)
    return f"static const {declaration} = {{\n{lines}}};"


def _tables(dialect: Dialect) -> Iterator[str]:
    yield from _numberings(dialect)
    yield f"#define FIRST_ATOMIC_OPCODE {(first := _first_atomic(dialect))}"
    opcodes = kernel_opcodes(dialect).items()
    # A library keeps its kernels by number, so trees that give one two meanings cannot share it.
    yield from (f"/* {op.name}: {op.folder.digest} */" for _, op in opcodes if op.folder)
    yield _array("struct opcode opcodes[]", {n: _opcode(op, n < first) for n, op in opcodes})
    forms: dict[object, object] = {f.number: _form(f) for f in dialect.forms.values()}
    yield _array("struct form forms[]", forms | dict(_stage_forms(dialect)))
    formats = (
        (int(f.is_plain), len(f.sizes), f.sizes[0], float_bits(1, 32) if f.kind == "float" else 1)
        for f in IMAGE_FORMATS.values()
    )
    yield _array("struct format formats[]", map(_braces, formats))
    kinds = product(enumerate(IMAGE_DIMS), (False, True))
    extents = {f"{n}][{arrayed:d}": _extent(dim, arrayed) for (n, dim), arrayed in kinds}
    yield _array("uint8_t image_extents[][2][3]", extents)
    yield _array("uint8_t scalar_bits[]", (SCALARS[name].bits for name in ENUMS["scalar"]))
    yield _array("bool atomic_commutes[]", (int(op in COMMUTATIVE_ATOMICS) for op in ATOMIC_OPS))
    reductions = dialect.enums["reduction_op"].to_mesa
    yield _array("unsigned reduction_opcodes[]", (reductions[op] for op in REDUCTION_OPS))


def headers(dialect: Dialect) -> dict[str, str]:
    """The text of each, by file name."""
    parts = {"constants.h": _constants(), "tables.h": _tables(dialect)}
    return {name: "\n".join([*lines, ""]) for name, lines in parts.items()}
