"""How much generated shaders give each pass to do, and how much of them is wasted.

python benchmarks/generator_reach.py --target mesa-26.1 --count 200
"""

import argparse
from collections import Counter

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.inputs.drawn import draw_inputs
from nirfuzz.harness.campaign.settings import Settings
from nirfuzz.harness.campaign.trials import Trials
from nirfuzz.harness.check.subject import Subject
from nirfuzz.harness.model.pass_spec import PassRequest
from nirfuzz.harness.model.target import NotAcceptedError
from nirfuzz.harness.targets.registry import open_target
from nirfuzz.interp.concrete.run import drop_reasons, run_source
from nirfuzz.interp.interface import Interface
from nirfuzz.interp.policy import Policy
from nirfuzz.ir.cfg import Cfg
from nirfuzz.ir.flags import Mode
from nirfuzz.ir.nodes import Call, Deref, If, Instr, Intrinsic, Jump, Shader, Variable, walk

_INPUTS = 32
_LOWEST_SHOWN = 12


def _written(instr: Instr) -> Variable | Instr | None:
    """The variable or register that it writes, if only this invocation's own loads can see that."""
    if not isinstance(instr, Intrinsic) or instr.op.eliminable or not instr.srcs:
        return None
    if instr.op.action == "store_reg":
        return instr.source("reg")
    var = instr.srcs[0].root().var if isinstance(instr.srcs[0], Deref) else None
    return var if var and not var.mode & Mode.OBSERVABLE and not instr.width else None


def useless_instructions(shader: Shader) -> int:
    """Those that are unreachable, or from which no data flows to a branch or to lasting memory."""
    reachable = [i for f in shader.functions for b in Cfg(f).reverse_postorder for i in b.instrs]
    writers: dict[object, list[Instr]] = {}
    pending = [n.condition for f in shader.functions for n in walk(f.body) if isinstance(n, If)]
    for instr in reachable:
        if owner := _written(instr):
            writers.setdefault(owner, []).append(instr)
        elif isinstance(instr, Jump | Call) or (
            isinstance(instr, Intrinsic) and not instr.op.eliminable
        ):
            pending.append(instr)
    live: set[Instr] = set()
    while pending:
        if (instr := pending.pop()) not in live:
            live.add(instr)
            pending += instr.srcs
            pending += writers.pop(instr.var if isinstance(instr, Deref) else instr, ())
    return sum(1 for _ in shader.instructions()) - len(live.intersection(reachable))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="mesa-26.1")
    parser.add_argument("--count", type=int, default=200, help="shaders for each pass")
    arguments = parser.parse_args()
    changed, totals, refusals = Counter[str](), Counter[str](), Counter[str]()
    with open_target(arguments.target) as target:
        requests = [PassRequest(spec) for spec in target.passes.values() if spec.in_default_set]
        for focus in requests:
            name, changed[focus.spec.name] = focus.spec.name, 0
            trials = Trials(target, Settings(target.name, name, profile=focus.spec.profile))
            for number in range(arguments.count):
                choices = SeededChoices(name, number)
                shader = trials.draw(choices, focus).shader
                subject = Subject(target, shader)
                try:
                    steps = subject.run(subject.plan(trials.own_chain(choices, focus)))
                    changed[name] += bool(steps[-1].result) or any(
                        step.released for step in steps[1::2] if focus.spec.cleans_up_after
                    )
                except NotAcceptedError as refusal:
                    refusals[str(refusal).partition("\n")[0]] += 1
                if number % 4 == 0:
                    inputs = draw_inputs(shader, Interface(shader), _INPUTS, number)
                    totals["dropped"] += drop_reasons(
                        [run_source(shader, inputs, Policy.BY_FLAGS)]
                    ).total()
                    totals["runs"] += _INPUTS
                    totals["useless"] += useless_instructions(shader)
                    totals["instructions"] += sum(1 for _ in shader.instructions())
    print(f"of {len(requests)} passes, these change the fewest shaders of their profile:")
    for name, count in changed.most_common()[: -_LOWEST_SHOWN - 1 : -1]:
        print(f"  {100 * count / arguments.count:5.1f}%  {name}")
    print(f"{100 * totals['useless'] / totals['instructions']:.1f}% of instructions are useless")
    print(f"{100 * totals['dropped'] / totals['runs']:.2f}% of runs were dropped")
    for reason, count in refusals.most_common():
        print(f"{count} shaders were refused: {reason}")


if __name__ == "__main__":
    main()
