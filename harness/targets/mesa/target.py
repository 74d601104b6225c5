"""A built Mesa tree as a target."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path

from ....generators.choices import Choices
from ....generators.rules.rule import Rule, rules_from_json
from ....generators.rules.templates import Templates
from ....interp.alu.folder import COMPILED_FOLDERS
from ....ir.borrowed import IntrinsicRecord, lend
from ....ir.errors import NirfuzzError
from ....ir.intrinsics import INTRINSICS
from ....ir.nodes import Instr, Shader
from ....ir.opcodes import Operand
from ....ir.stages import Stage
from ....ir.traits import Trait
from ...model.omissions import Omissions
from ...model.opcode_record import OpcodeRecord
from ...model.rarity import Rarity
from ...model.suspects import LineTracer
from ...model.target import ChainRunner, Mend, MesaOrigin, RuleBook, Target
from ...passes.catalogue import MAIN_RULE_PASS
from ..folding import ask
from .chains import MesaRunner
from .client import BridgeClient
from .drift.parts import PARTS, SPIRV
from .front_end import FrontEnd
from .home import RULES_FILE, Manifest, target_folder
from .kept_builds import keep_build, kept_name
from .rule_loader import load_rules
from .tree import MesaTree


@lru_cache
def _digest(executable: Path, modified: int) -> str:
    return hashlib.sha256(executable.read_bytes()).hexdigest()[:12]


class MesaTarget(Target):
    """Runs passes in the bridge, a child process that is linked with the tree's NIR."""

    can_inherit_damage = True

    def __init__(self, name: str) -> None:
        self.name = name
        self.manifest = manifest = Manifest.load(name)
        self.description = f"Mesa {manifest.version} from {manifest.source}"
        self.origin = MesaOrigin(
            manifest.version,
            Path(manifest.source),
            manifest.extra_passes,
            [Mend(*fields) for fields in manifest.mends],
            manifest.features,
        )
        self.tables = manifest.description
        self.omissions = Omissions(**manifest.omissions)
        self.unavailable = manifest.unavailable
        self.honours_preserve_flags = "FP_MATH_CTRL" in manifest.features
        if "PLAIN_CONTINUES" not in manifest.features:
            self.rejects = Trait.PLAIN_CONTINUES
        self.reads_spirv = SPIRV not in manifest.gaps
        for part in manifest.gaps:
            self.rejects |= PARTS[part].rejects
        if "COVERAGE" in manifest.features:
            self.coverage_build = target_folder(name) / "build"
        self.client = BridgeClient(name, manifest)
        self.passes = self.client.specs

    @property
    def target_seconds(self) -> float:
        return self.client.bridge.busy_seconds

    @property
    def build(self) -> str:
        executable = self.client.bridge.executable
        return _digest(executable, executable.stat().st_mtime_ns)

    def keep_build(self) -> None:
        keep_build(self.name, self.build)

    def earlier_build(self, build: str) -> Target | None:
        return MesaTarget(name) if (name := kept_name(self.name, build)) else None

    def why_no_pass(self, function: str) -> str:
        usual = "no header of NIR exports it with a `nir_shader *` as its first parameter"
        return self.manifest.not_passes.get(function, usual)

    def knows(self, name: str) -> bool:
        return name in self.client.dialect.names or name in self.client.option_numbers

    @property
    def compiler_options(self) -> Collection[str]:
        return self.manifest.options

    @cached_property
    def opcodes(self) -> dict[str, OpcodeRecord]:
        by_number, records = self.client.dialect.opcodes.from_mesa, {}
        for number, entry in enumerate(self.manifest.description["opcodes"]):
            *inputs, output = (Operand(*operand) for operand in entry["operands"])
            name, saved = entry["name"], entry.get("folder", {})
            facts = tuple(saved.get("properties", ())), saved.get("digest", "")
            records[name] = OpcodeRecord(name, tuple(inputs), output, *facts, by_number.get(number))
        return records

    @property
    def intrinsics(self) -> dict[str, IntrinsicRecord]:
        return self.client.dialect.records

    def lend_names(self) -> None:
        opcodes = self.client.dialect.borrowed_opcodes
        lend(opcodes, (r for name, r in self.intrinsics.items() if name not in INTRINSICS))
        for op in opcodes:
            if op.folder and op.folder.problem:
                COMPILED_FOLDERS[op.folder.digest] = partial(ask, self.load, op)

    @property
    def edge_counters(self) -> memoryview | None:
        return self.client.bridge.edges if self.coverage_build else None

    @property
    def rarity(self) -> Rarity | None:
        return Rarity(self.client.bridge.rarity) if self.coverage_build else None

    def count_lines_into(self, folder: Path) -> None:
        self.client.bridge.line_counts = folder

    def translate_spirv(
        self, module: bytes, entry_point: str, is_raw: bool, stage: Stage = Stage.COMPUTE
    ) -> Shader:
        if not self.reads_spirv:
            raise NirfuzzError(f"{self.name} cannot import SPIR-V: {self.manifest.gaps[SPIRV]}")
        front_end = FrontEnd(self.name, self.client.bridge.executable, self.client.dialect)
        return front_end.translate(module, entry_point, is_raw, stage)

    def rule_book(self, rules: Sequence[Rule] | None = None) -> RuleBook:
        if rules is not None:
            return RuleBook(rules, self.manifest.option_flags, [], self.honours_preserve_flags)
        tree = MesaTree(Path(self.manifest.source))
        rules, notes = load_rules(tree.algebraic_rules), []
        built = (target_folder(self.name) / "manifest.json").stat().st_mtime
        if tree.algebraic_rules.stat().st_mtime > built:
            notes.append(
                "the rules changed after the target was built, so its pass lacks new ones; "
                f"run: {self.manifest.rebuild_command}"
            )
        return RuleBook(rules, tree.option_flags(), notes, self.honours_preserve_flags)

    @cached_property
    def _templates(self) -> Templates:
        """The rules are those that the build kept, so that they are the ones that its pass has."""
        saved = (target_folder(self.name) / RULES_FILE).read_text()
        return Templates(rules_from_json(saved), self.manifest.option_flags, MAIN_RULE_PASS.name)

    def built_rules(self) -> RuleBook:
        return RuleBook(list(self._templates.by_key.values()), self.manifest.option_flags, [])

    def trace_lines(self, passes: Sequence[str]) -> LineTracer:
        # It brings in all that builds a bridge, which few commands need.
        from .pass_tracer import PassTracer

        specs = [self.passes[name] for name in passes if name in self.passes]
        return PassTracer(self.name, MesaTree(Path(self.manifest.source)), specs)

    def template(self, pass_name: str, choices: Choices, shader: Shader) -> Instr | None:
        return self._templates.draw(pass_name, choices, shader)

    @property
    def rule_keys(self) -> Collection[str]:
        return self._templates.by_key

    def aimed_template(
        self, keys: Sequence[str], pass_name: str, choices: Choices
    ) -> Callable[[Choices, Shader], Instr | None]:
        return self._templates.aimed(keys, pass_name, choices)

    def close(self) -> None:
        self.client.bridge.close()

    def load(self, shader: Shader) -> ChainRunner:
        return MesaRunner(self.client, shader)
