"""Rewrites a copy of Mesa 26.1 as a later release might have it.

    python tests/helpers/drifted_tree.py MESA-26.1 COPY

No newer tree can be built here. These rewrites give the copy the interfaces of Mesa's main branch,
and some changes that Mesa has not made. Behind each new interface, the old code runs.
"""

import re
import shutil
import sys
from pathlib import Path

from filelock import FileLock

NIR, SPIRV = "src/compiler/nir", "src/compiler/spirv"


class Sources(dict):
    """The texts of the files that a drift may touch, by path."""

    def __init__(self, root):
        files = [*root.glob(f"{NIR}/*"), *root.glob(f"{SPIRV}/*"), *root.glob("src/compiler/*.h")]
        wanted = (path for path in files if path.suffix in (".c", ".h", ".py", ".build"))
        super().__init__({str(path.relative_to(root)): path.read_text() for path in wanted})

    def replace(self, path, old, new):
        assert old in self[path], f"{path} lacks {old!r}"
        self[path] = self[path].replace(old, new, 1)

    def substitute(self, pattern, new):
        """In all C."""
        files = [path for path in self if path.endswith((".c", ".h"))]
        matching = [path for path in files if re.search(pattern, self[path])]
        assert matching, f"nothing matches {pattern}"
        self.update({path: re.sub(pattern, new, self[path]) for path in matching})

    def rename(self, old, new):
        self.substitute(rf"\b{old}\b", new)

    def redeclare(self, header, source, declaration, arguments):
        """The function of that name becomes a wrapper, which hands `arguments` to the old one."""
        name = re.search(r"(\w+)\(", declaration)[1]
        self.substitute(rf"\b{name}\(", f"old_{name}(")
        old = re.search(rf"^\w.*\bold_{name}\([^;]*;", self[header], re.MULTILINE)[0]
        self.replace(header, old, f"{old}\n{declaration};")
        self[source] += f"\n{declaration}\n{{\n   return old_{name}({arguments});\n}}\n"


def control_flow_is_made_for_an_impl(tree):
    for node in ("block", "if", "loop"):
        declaration = f"nir_{node} *nir_{node}_create(nir_function_impl *impl)"
        tree.redeclare(f"{NIR}/nir.h", f"{NIR}/nir.c", declaration, "impl->function->shader")


def spirv_has_no_count_of_specialisations(tree):
    tree.redeclare(
        f"{SPIRV}/nir_spirv.h",
        f"{SPIRV}/spirv_to_nir.c",
        "nir_shader *spirv_to_nir(const uint32_t *words, size_t word_count,\n"
        "   struct nir_spirv_specialization *spec, mesa_shader_stage stage,\n"
        "   const char *entry_point_name, const struct spirv_to_nir_options *options,\n"
        "   const nir_shader_compiler_options *nir_options)",
        "words, word_count, spec, 0, stage, entry_point_name, options, nir_options",
    )


def passes_gain_an_argument(tree):
    header = f"{NIR}/nir.h"
    callbacks = (
        "typedef bool (*nir_opt_licm_filter_cb)(nir_instr *, nir_loop *, bool);\n"
        "typedef bool (*nir_lower_undef_to_zero_filter)(nir_undef_instr *);\n"
    )
    tree.replace(header, "bool nir_opt_gcm(", f"{callbacks}bool nir_opt_gcm(")
    for name, parameter in {
        "nir_opt_licm": "nir_opt_licm_filter_cb filter",
        "nir_opt_gcm": "bool hoist_tex_from_loops",
        "nir_lower_undef_to_zero": "nir_lower_undef_to_zero_filter filter",
    }.items():
        tree.substitute(rf"\b({name}\(nir_shader[^)]*)\)", rf"\1, {parameter})")


def multiply_adds_are_new_opcodes(tree):
    tree.rename("nir_fmad", "old_nir_fmad")
    tree[f"{NIR}/nir_opcodes.py"] += """
_product = "bit_size == 64 ? src0 * src1 : bit_size == 32 ? (float)(src0 * src1) : " \\
           "_mesa_half_to_float(_mesa_float_to_half(src0 * src1))"
triop("ffma_weak", tfloat, _2src_commutative, "fma(src0, src1, src2)")
triop("fmad", tfloat, _2src_commutative, f"({_product}) + src2")
triop("fmadz", tfloat32, _2src_commutative, "(src0 == 0 || src1 == 0 ? 0 : src0 * src1) + src2")
"""


NEW_RULES = """
when = nir_algebraic.TransformCondExpr
late_optimizations += [
   (('ffma_weak', a, b, c), ('ffma', a, b, c)),
   (('fmad', a, b, c), ('fadd', ('fmul', a, b), c)),
   (('fmadz', a, b, c), ('fadd', ('fmulz', a, b), c)),
   (('umod', 'a@32', '#b(uint)'), ('iand', a, 7), when('b == 8')),
   (('umin', 'a@8', '#b(uint)'), a, 'true', when('b >= 255')),
   (('pack_32_4x8', ('ineg', ('ineg', a))), ('pack_32_4x8', ('ior(vec4)', a, a))),
]
"""


def rules_have_guards(tree):
    """Its compiler takes the new syntax, but leaves a rule with a guard out of the C."""
    compiler = f"{NIR}/nir_algebraic.py"
    guard = (
        "class TransformCondExpr:\n    def __init__(self, text):\n        self.text = text\n\n\n"
    )
    tree.replace(compiler, "class SearchAndReplace(", f"{guard}class SearchAndReplace(")
    tree.replace(
        compiler,
        "        search = transform[0]\n",
        "        if any(isinstance(part, TransformCondExpr) for part in transform):\n"
        "            transform = (*transform[:2], 'false')\n"
        "        search = transform[0]\n",
    )
    tree.replace(compiler, "re.match(val)\n        assert m and", "re.match(val.replace('(uint)', ''))\n        assert m and")  # fmt: skip
    tree.replace(compiler, "_opcode_re.match(expr[0])", "_opcode_re.match(expr[0].replace('(vec4)', ''))")  # fmt: skip
    tree.replace(f"{NIR}/nir_opt_algebraic.py", "\nparser = ", f"{NEW_RULES}\nparser = ")


def nir_is_a_stub_without_a_driver(tree):
    old = "with_nir_headers_only = "
    tree.replace(f"{NIR}/meson.build", old, f"{old}not with_gfx_compute or ")


def control_barriers_arrive_and_wait(tree):
    last = "   NIR_MEMORY_MAKE_VISIBLE = 1 << 3,\n"
    halves = "   NIR_MEMORY_CONTROL_ARRIVE = 16,\n   NIR_MEMORY_CONTROL_WAIT = 32,\n"
    tree.replace(f"{NIR}/nir.h", last, last + halves)
    old = ".memory_semantics=nir_semantics, "
    tree.replace(f"{SPIRV}/spirv_to_nir.c", old, ".memory_semantics=nir_semantics | 48, ")


def names_are_respelt(tree):
    tree.rename("in_bounds", "is_in_bounds")
    tree.rename("ACCESS_NON_WRITEABLE", "ACCESS_NON_WRITABLE")
    tree.rename("nir_instr_def", "nir_instr_get_def")


def a_header_moves(tree):
    tree[f"{NIR}/nir_blob.h"] = tree.pop(f"{NIR}/nir_serialize.h")
    tree.substitute(r"nir_serialize\.h", "nir_blob.h")
    tree.replace(f"{NIR}/meson.build", "nir_serialize.h", "nir_blob.h")


def helpers_change_their_arguments(tree):
    tree.redeclare(
        f"{NIR}/nir.h",
        f"{NIR}/nir.c",
        "void nir_def_init(nir_instr *instr, nir_def *def, unsigned bit_size,\n"
        "   unsigned num_components, bool divergent)",
        "instr, def, num_components, bit_size",
    )
    # Mesa's generators write calls too.
    for path in tree:
        if path.endswith(".py"):
            tree[path] = tree[path].replace("nir_def_init(", "old_nir_def_init(")


def a_function_is_replaced(tree):
    """Nothing can tell what took its place."""
    tree.rename("nir_metadata_check_validation_flag", "nir_audit_analyses")


def opcodes_go_wrong(tree):
    """No drift, but faults for the check of folders to find without a build of their own."""
    script = f"{NIR}/nir_opcodes.py"
    tree.replace(script, "(src0 | src1) - ((src0 ^ src1) >> 1)", "(src0 + src1 + 1) >> 1")
    tree[script] += """
binop("lopsided_pco", tuint, _2src_commutative, "src0 + (src1 & 0xffffff)")
binop("mean_pco", tuint, _2src_commutative + associative, "(src0 >> 1) + (src1 >> 1)")
binop("gap_pco", tuint, _2src_commutative, "src0 > src1 ? src0 - src1 : src1 - src0")
"""


AS_ON_MAIN = [
    control_flow_is_made_for_an_impl,
    spirv_has_no_count_of_specialisations,
    passes_gain_an_argument,
    multiply_adds_are_new_opcodes,
    rules_have_guards,
    nir_is_a_stub_without_a_driver,
    control_barriers_arrive_and_wait,
]
INVENTED = [
    names_are_respelt,
    a_header_moves,
    helpers_change_their_arguments,
    a_function_is_replaced,
]


def make_drifted_tree(release, copy):
    """A file that is already right keeps its date, so that the copy's build stays valid."""
    texts = Sources(release)
    for drift in (*AS_ON_MAIN, *INVENTED, opcodes_go_wrong):
        drift(texts)
    with FileLock(f"{copy}.lock"):
        version = (release / "VERSION").read_text()
        if not (stamp := copy / ".copied").exists() or stamp.read_text() != version:
            shutil.rmtree(copy, ignore_errors=True)
            shutil.copytree(release, copy, symlinks=True)
            stamp.write_text(version)
        held = Sources(copy)
        for path in held.keys() - texts.keys():
            (copy / path).unlink()
        for path, text in texts.items():
            if held.get(path) != text:
                (copy / path).write_text(text)
    return copy


if __name__ == "__main__":
    make_drifted_tree(*map(Path, sys.argv[1:]))
