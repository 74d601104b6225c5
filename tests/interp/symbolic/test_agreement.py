"""Both solvers give the interpreter's values, and leave out only what it does.

Operands reach them as variables that an assertion pins, so that they compute, and not our folding.
"""

import math
import random
import re
import time
from itertools import count, islice

import numpy as np
import pytest

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.edge_values import float_edges, integer_edges
from nirfuzz.generators.inputs.drawn import draw_inputs
from nirfuzz.generators.profiles import PROFILES
from nirfuzz.generators.program import generate
from nirfuzz.interp.alu import ieee
from nirfuzz.interp.alu.atomics import ATOMIC_UPDATES
from nirfuzz.interp.alu.kernels import KernelKey, build_kernel
from nirfuzz.interp.concrete.numpy_floats import UNSIGNED
from nirfuzz.interp.concrete.numpy_terms import compile_terms
from nirfuzz.interp.concrete.run import run_source
from nirfuzz.interp.interface import GLOBAL_KEY, PAGE_BYTES
from nirfuzz.interp.marks import SHAPE
from nirfuzz.interp.policy import INDETERMINATE, LOOSE, Policy
from nirfuzz.interp.symbolic.abstraction import loosened
from nirfuzz.interp.symbolic.graph import Graph
from nirfuzz.interp.symbolic.nodes import operands_first
from nirfuzz.interp.symbolic.reading import Reading
from nirfuzz.interp.symbolic.run import SymbolicRun
from nirfuzz.interp.symbolic.smtlib import name_of
from nirfuzz.interp.symbolic.solver import read_values
from nirfuzz.interp.symbolic.solvers import BitwuzlaProcess, Z3Process
from nirfuzz.interp.symbolic.world import World
from nirfuzz.interp.terms import Term, const, select
from nirfuzz.ir import ALU_OPS
from nirfuzz.ir.flags import AluFlag, FloatControl
from nirfuzz.ir.textures import LARGEST_COUNT
from support import SCALE

OPS = sorted({**ATOMIC_UPDATES, **ALU_OPS}.values(), key=lambda op: op.name)
MODES = [
    0,
    *(
        7 * mode
        for mode in (
            FloatControl.KEEP_DENORMALS,
            FloatControl.FLUSH_DENORMALS,
            FloatControl.ROUND_TO_ZERO,
        )
    ),
]


@pytest.fixture(scope="module")
def solvers():
    with Z3Process(4096) as first, BitwuzlaProcess(4096) as second:
        yield first, second


def folded(graph, nodes, leaf):
    """The value of each of `nodes`, which come operands first, by our own folding."""
    values = {}
    for node in nodes:
        args = tuple(values[arg] for arg in node.args)
        if node.op in ("input", "apply"):
            values[node] = graph.const(leaf(node, *(arg.value for arg in args)), node.bits)
        else:
            values[node] = graph.make(node.op, node.bits, args, node.detail)
    return values


def evaluate(solvers, graph, roots, leaf):
    """What each makes of `roots`. `leaf` gives the unknowns. They are told the results of libm too."""
    nodes = operands_first(roots)
    ours = folded(graph, nodes, leaf)
    unknowns = [node for node in nodes if node.op in ("input", "apply", "libm")]
    pins = "".join(f"(assert (= {name_of(node)} {name_of(ours[node])}))" for node in unknowns)
    expected = [ours[root].value for root in roots]
    # z3's usual tactic would first turn every float operation into gates.
    checks = "(check-sat-using (then propagate-values solve-eqs simplify smt))", "(check-sat)"
    for solver, check in zip(solvers, checks, strict=True):
        named = solver.query(nodes, graph.true).rpartition("(check-sat")[0]
        assert solver.ask(f"{named}{pins}{check}", deadline()).strip() == "sat"
        theirs = read_values(solver, roots, deadline())
        assert [theirs[root] for root in roots] == expected, solver.name
    return expected


def deadline():
    return time.monotonic() + 300


def draw(rng, bits):
    pools = [integer_edges(bits), range(min(70, 1 << bits)), [rng.getrandbits(bits)]]
    if bits >= 16:
        ordinary = rng.choice(float_edges(bits)[:20]) ^ rng.getrandbits(bits * 3 // 4)
        pools += [float_edges(bits), float_edges(bits), [ordinary]]
    return rng.choice(rng.choice(pools))


def assert_terms_agree(solvers, rng, inputs, outputs, draws):
    """Some inputs are constants from the start, which brings the rewrites into play."""
    columns = [np.array([draws(term)], UNSIGNED[term.bits]) for term in inputs]
    with np.errstate(all="ignore"):
        expected = [int(result[0]) for result in compile_terms(inputs, outputs)(*columns)]
    graph, values = (
        Graph(math.inf),
        {t.detail: int(c[0]) for t, c in zip(inputs, columns, strict=True)},
    )
    given = {
        term: graph.const(values[term.detail], term.bits)
        for term in inputs[1:]
        if rng.random() < 0.25
    }
    nodes = graph.instantiate(operands_first(outputs), given)
    found = evaluate(
        solvers, graph, [nodes[term] for term in outputs], lambda node: values[node.detail]
    )
    assert found == expected, values


@pytest.mark.slow
@pytest.mark.parametrize("part", range(4))
def test_every_opcode_at_every_size(solvers, part):
    for op in OPS[part::4]:
        rng = random.Random(op.name)
        for bits in op.sizes if op.name in ALU_OPS else (32, 64):
            for policy in [Policy.TARGET, Policy.BY_FLAGS] * SCALE:
                flags = rng.choice([AluFlag.FLOAT, rng.getrandbits(8)])
                kernel = build_kernel(
                    KernelKey(op, bits, flags, False, rng.choice(MODES), policy, False)
                )
                marks = kernel.input_marks or []
                inputs = [*kernel.inputs, *marks, *([kernel.junk] if kernel.junk else [])]

                def draws(term, rng=rng, marks=marks):
                    return (
                        rng.choice([0] * 9 + [1, 2, 4, 65])
                        if term in marks
                        else draw(rng, term.bits)
                    )

                try:
                    assert_terms_agree(
                        solvers, rng, inputs, kernel.outputs + (kernel.output_marks or []), draws
                    )
                except AssertionError as error:
                    error.add_note(f"{op.name} at {bits} bits, under {policy}")
                    raise


@pytest.mark.slow
@pytest.mark.parametrize("bits", [16, 32, 64])
def test_an_abstraction_assumes_only_what_is_true(bits):
    rng = random.Random(bits)
    a, b, c = inputs = [Term("input", bits, detail=name) for name in "abc"]
    edges = [*float_edges(bits), *(draw(rng, bits) for _ in range(10))]
    triples = [(x, y, rng.choice([*edges, x, y])) for x in edges for y in edges for _ in range(3)]
    columns = [np.array(column, UNSIGNED[bits]) for column in zip(*triples, strict=True)]
    steps = [
        Term("fdiv", bits, a, b),
        Term("fsqrt", bits, a),
        Term("ldexp", bits, a, b.resize(32, True).ashr(min(bits, 32) - 9)),
    ]
    for mode in (ieee.NEAREST, ieee.TOWARD_ZERO, ieee.UP, ieee.DOWN):
        cancelling = ieee.negate(Term("fmul", bits, a, b, detail=mode))
        steps += [Term("ffma", bits, a, b, addend, detail=mode) for addend in (c, cancelling)]
        steps += [Term(op, bits, a, b, detail=mode) for op in ("fadd", "fmul")]
        steps += [Term("fconvert", size, a, detail=mode) for size in (16, 32, 64)]
        steps.append(Term("fround", bits, a, detail=mode))
    for step in steps:
        with np.errstate(all="ignore"):
            exact, loose = compile_terms(inputs, [step, loosened(step, lambda same: same)])(
                *columns
            )
        assert (exact == loose).all(), (step.op, step.detail)


def random_term(rng, pool):
    """Mostly of recent terms and small constants, which is where rewrites apply."""
    a = rng.choice(pool[-4:] if rng.random() < 0.7 else pool)
    alike = [term for term in pool if term.bits == a.bits]
    b = rng.choice([rng.choice(alike), rng.choice(alike[-3:]), const(draw(rng, a.bits), a.bits)])
    count = rng.choice([b & a.bits - 1, rng.randrange(a.bits)])
    divisor = select(b.eq(0), 1, b)
    return rng.choice(
        [
            a + b, a + b, a - b, b - a, a * b, a & b, a | b, a ^ b, ~a, a // divisor, a % divisor,
            a << count, a >> count, a.ashr(count), a.umulh(b), a.popcount(), a.clz(),
            a.eq(b), a.ult(b), a.slt(b), b.slt(a),
            *(a.resize(rng.choice([1, 8, 16, 32, 64]), signed) for signed in (False, False, True)),
            *(select(rng.choice([t for t in pool if t.bits == 1][-3:]), *arms) for arms in ((a, b), (b, a))),
        ]
    )  # fmt: skip


@pytest.mark.slow
def test_folding_keeps_the_value_of_any_term(solvers):
    for seed in range(400 * SCALE):
        rng = random.Random(seed)
        inputs = [Term("input", bits, detail=f"x{n}") for n, bits in enumerate([64, 1, 8, 8, 32])]
        pool = list(inputs)
        for _ in range(60):
            pool.append(random_term(rng, pool))
        assert_terms_agree(solvers, rng, inputs, pool, lambda term, rng=rng: draw(rng, term.bits))


def external_words(world, run, lane):
    """The space and address of each word of a lane's memory, with its position there."""
    resources, starts = run.inputs.interface.resources, run.inputs.starts[:, lane].tolist()
    at = dict(zip((resource.key for resource in resources), starts, strict=True))
    addresses, leaves = {}, {}
    for key, placement in world.placements.items():
        first = next(p for p in world.placements.values() if p.space == placement.space)
        origin = at[first.resource.key]
        base = 1 << 45 if first.start.value is None else first.start.value
        if key == GLOBAL_KEY:
            pages = enumerate(page for page in run.pages[:, lane].tolist() if page >= 0)
            spans = [
                (page * PAGE_BYTES, at[key] + slot * PAGE_BYTES, PAGE_BYTES) for slot, page in pages
            ]
        else:
            spans = [(base + at[key] - origin, at[key], placement.resource.size)]
            for node in operands_first([placement.start]):
                leaves[node] = spans[0][0] // 4
        for side, usual in zip(placement.sides, placement.resource.usual_sides, strict=False):
            leaves |= {n: usual - 1 for n in operands_first([side]) if n in world.sides}
        for address, position, size in spans:
            addresses |= {(placement.space, address + n): position + n for n in range(0, size, 4)}
    return addresses, leaves


def assert_runs_agree(solvers, shader, seed, policy):
    """Gives how many lanes it compared, and how many of those are dropped."""
    graph = Graph(math.inf)
    world = World(graph, shader, Reading(largest_count=LARGEST_COUNT))
    symbolic = SymbolicRun(world, shader, policy, 64, 4096)
    inputs = draw_inputs(shader, world.interface, 22, seed)
    if GLOBAL_KEY in world.placements:
        # The interpreter lays global memory over a buffer by slot, and the prover by address.
        number = world.interface.numbers[GLOBAL_KEY]
        inputs.starts[number] = world.interface.resources[number].home
    run, state = run_source(shader, inputs, policy), symbolic.state
    # The prover has neither of these limits.
    lanes = [
        n
        for n in range(inputs.count)
        if not re.search("pages|iterations", run.stop_reason(n) or "")
    ]
    lanes = [*random.Random(seed).sample(lanes, 2), *[n for n in lanes if not run.finished[n]][:1]]
    for lane in lanes:
        addresses, leaves = external_words(world, run, lane)
        leaves[world.texture_seed] = int(inputs.undef[lane])
        leaves |= {
            graph.variable(f"workgroup {axis}", 16): int(n)
            for axis, n in zip("xyz", inputs.workgroup[:, lane], strict=True)
        }
        leaves |= {
            graph.variable(f"later workgroups {axis}", 16): 1 - int(n)
            for axis, n in zip("xyz", inputs.workgroup[:, lane], strict=True)
        }

        def leaf(node, address=None, lane=lane, addresses=addresses, leaves=leaves):
            if (position := addresses.get((node.detail, address))) is not None:
                return int(inputs.data[lane, position : position + 4].view("<u4")[0])
            return leaves.get(node, 0)

        changed = run.written()[lane] | (np.arange(inputs.interface.size) % 128 == 0)
        places = [(place, at) for place, at in addresses.items() if changed[at : at + 4].any()]
        words = [
            part
            for (space, address), _ in places
            for part in symbolic.memory.external[space].read(
                graph.const(address, 64), 4, state.path
            )
        ]
        flags = [state.stopped, state.beyond, state.inexact_path]
        stopped, beyond, inexact_path, *found = evaluate(solvers, graph, flags + words, leaf)
        assert not beyond
        if not run.finished[lane]:
            # The prover follows a branch that the interpreter has no bound for.
            assert stopped or inexact_path, run.stop_reason(lane)
            continue
        assert not stopped
        for (place, at), data, marks in zip(places, found[::2], found[1::2], strict=True):
            for n in range(4):
                mark = int(run.marks[lane, at + n])
                if not mark & INDETERMINATE:
                    assert not marks >> 8 * n & INDETERMINATE, place
                    undefined = int(run.details[lane, at + n]) * (mark & SHAPE == LOOSE)
                    assert not (data >> 8 * n & 255 ^ int(run.memory[lane, at + n])) & ~undefined, (
                        place
                    )
                else:
                    assert marks >> 8 * n & 255 or inexact_path, place
    return len(lanes)


@pytest.mark.slow
@pytest.mark.parametrize(
    "profile", [name for name, skew in PROFILES.items() if not skew.statements["exchange"]]
)
def test_whole_generated_shaders(solvers, profile):
    compared = 0
    drawn = ((seed, generate(SeededChoices(seed), profile, 60)) for seed in count())
    # The prover does not compute what a subgroup gives.
    alone = (pair for pair in drawn if pair[1].workgroup_size == (1, 1, 1))
    for seed, shader in islice(alone, 8 * SCALE):
        try:
            compared += assert_runs_agree(
                solvers, shader, seed, (Policy.BIT_EXACT, Policy.BY_FLAGS)[seed % 2]
            )
        except AssertionError as error:
            error.add_note(f"seed {seed}")
            raise
    assert compared >= 16 * SCALE
