PRAGMA application_id = 1313428038;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE counts (kind TEXT, name TEXT, value NUMERIC NOT NULL, PRIMARY KEY (kind, name));
INSERT INTO "counts" VALUES('totals','runs',1120);
INSERT INTO "counts" VALUES('totals','cases',80);
INSERT INTO "counts" VALUES('checks','opt_memcpy',80);
INSERT INTO "counts" VALUES('changed','opt_memcpy',35);
INSERT INTO "counts" VALUES('shaders','opt_memcpy',80);
INSERT INTO "counts" VALUES('changed_shaders','opt_memcpy',35);
INSERT INTO "counts" VALUES('verdicts','ok',78);
INSERT INTO "counts" VALUES('verdicts','invalid',1);
INSERT INTO "counts" VALUES('verdicts','miscompile',1);
INSERT INTO "counts" VALUES('seconds','wall',1.7119769689961685799e+00);
INSERT INTO "counts" VALUES('seconds','reducing',0.309552070000791);
INSERT INTO "counts" VALUES('seconds','fuzzing',1.28237682899634819477e+00);
INSERT INTO "counts" VALUES('seconds','cpu',1.2237866010000004735e+00);
INSERT INTO "counts" VALUES('seconds','target',1.18969159999999907206e-01);
INSERT INTO "counts" VALUES('pass_seconds','opt_memcpy',1.27949624001121264882e+00);
CREATE TABLE examples (
    name TEXT PRIMARY KEY, label TEXT NOT NULL REFERENCES symptoms, shape TEXT NOT NULL,
    size INTEGER NOT NULL, reductions INTEGER NOT NULL, found_at REAL NOT NULL,
    origin TEXT NOT NULL, detail TEXT NOT NULL, text TEXT NOT NULL, original TEXT NOT NULL
);
INSERT INTO "examples" VALUES('opt_memcpy-invalid-c116dabb-1','opt_memcpy-invalid-c116dabb','[]',5,1,1.32479515199884190224e+00,'[1, 64, "0.1.0"]','{"verdict": "invalid", "pass": "opt_memcpy", "chain": ["opt_memcpy"], "message": "store_deref: writes to read-only memory (in main, block b0, instruction 6)", "input": null, "difference": null, "notes": [], "before": "// nirfuzz: format 1\nshader: MESA_SHADER_COMPUTE\nworkgroup_size: 1, 1, 1\nnum_ssbos: 3\ninterface Block3 {\n    uint8_t m0 (offset=0);\n}\ndecl_var constant INTERP_MODE_NONE none uint8_t v1\ndecl_var ssbo INTERP_MODE_NONE none Block3 buf4 (0, 0, 2)\ndecl_function main () (entrypoint)\n\nimpl main {\n    block b0:  // preds:\n    32    %0 = load_const (0x00000001)\n    32    %1 = deref_var &buf4 (ssbo Block3)\n    32    %2 = deref_struct &%1->m0 (ssbo uint8_t)\n    32    %3 = deref_var &v1 (constant uint8_t)\n               @memcpy_deref (%2, %3, %0 (0x1)) (dst_access=0, src_access=0)\n    block b1:\n}\n", "after": "", "input_lines": []}','// nirfuzz: format 1
// nirfuzz: pass opt_memcpy
// nirfuzz: expect historic invalid
// | opt_memcpy: store_deref: writes to read-only memory (in main, block b0, instruction 6)
// | Found in case 64 of seed 1, by nirfuzz 0.1.0.
shader: MESA_SHADER_COMPUTE
workgroup_size: 1, 1, 1
num_ssbos: 3
interface Block3 {
    uint8_t m0 (offset=0);
}
decl_var constant INTERP_MODE_NONE none uint8_t v1
decl_var ssbo INTERP_MODE_NONE none Block3 buf4 (0, 0, 2)
decl_function main () (entrypoint)

impl main {
    block b0:  // preds:
    32    %0 = load_const (0x00000001)
    32    %1 = deref_var &buf4 (ssbo Block3)
    32    %2 = deref_struct &%1->m0 (ssbo uint8_t)
    32    %3 = deref_var &v1 (constant uint8_t)
               @memcpy_deref (%2, %3, %0 (0x1)) (dst_access=0, src_access=0)
    block b1:
}
','// nirfuzz: format 1
// nirfuzz: pass opt_memcpy
// nirfuzz: expect historic invalid
// | opt_memcpy: store_deref: writes to read-only memory (in main, block b0, instruction 34)
// | Found in case 64 of seed 1, by nirfuzz 0.1.0.
shader: MESA_SHADER_COMPUTE
workgroup_size: 1, 1, 1
num_ssbos: 3
float_controls_execution_mode: 0x00000007
options: fdot_replicates=1, has_imad32=1, has_isub=1, has_umul24=1, lower_bit_count=1, lower_bitfield_extract=1, lower_bitfield_extract16=1, lower_bitfield_extract8=1, lower_bitfield_insert=1, lower_bitfield_reverse=1, lower_extract_byte=1, lower_extract_word=1, lower_fdiv=1, lower_fdph=1, lower_ffract=1, lower_find_lsb=1, lower_fisnormal=1, lower_flrp16=1, lower_flrp32=1, lower_flrp64=1, lower_fmod=1, lower_fpow=1, lower_fsat=1, lower_hadd=1, lower_hadd64=1, lower_iabs=1, lower_iadd_sat=1, lower_ifind_msb=1, lower_insert_byte=1, lower_insert_word=1, lower_int64_options=16777215, lower_isign=1, lower_mul_2x32_64=1, lower_mul_32x16=1, lower_mul_high=1, lower_pack_32_2x16=1, lower_pack_64_2x32=1, lower_pack_64_4x16=1, lower_scmp=1, lower_uadd_carry=1, lower_uadd_sat=1, lower_umax=1, lower_umin=1, lower_usub_borrow=1, lower_usub_sat=1, max_unroll_iterations=32
interface Block3 {
    uint8_t m0 (offset=0);
}
decl_var constant INTERP_MODE_NONE none uint8_t v1 = { 0xfd }
decl_var ssbo INTERP_MODE_NONE none Block3 buf4 (0, 0, 2)
decl_function main () (entrypoint)

impl main {
    decl_var  INTERP_MODE_NONE none uint8_t v2
    block b0:  // preds:
    32     %0 = load_const (0x00000034)
    32     %1 = load_const (0x00000000)
    32x4   %2 = @load_ssbo (%1 (0x0), %0 (0x34)) (access=none, align_mul=4, align_offset=0, offset_shift=0)
    32x4   %3 = iadd %2, %2
    32     %4 = deref_var &v2 (function_temp uint8_t)
    32     %5 = deref_var &v1 (constant uint8_t)
                @copy_deref (%4, %5) (dst_access=0, src_access=0)
    32     %6 = deref_var &v2 (function_temp uint8_t)
                @copy_deref (%4, %6) (dst_access=0, src_access=0)
                @copy_deref (%4, %5) (dst_access=0, src_access=0)
    32     %7 = deref_var &buf4 (ssbo Block3)
    32     %8 = deref_struct &%7->m0 (ssbo uint8_t)
    32     %9 = deref_cast (uint8_t *)%8 (ssbo uint8_t)  (ptr_stride=0, align_mul=0, align_offset=0)
    32    %10 = load_const (0x00000001)
    32    %11 = load_const (0x00000021)
    8     %12 = @load_ssbo (%1 (0x0), %11 (0x21)) (access=none, align_mul=1, align_offset=0, offset_shift=0)
                @store_deref (%4, %12) (wrmask=x, access=none)
                @memcpy_deref (%4, %9, %10 (0x1)) (dst_access=0, src_access=0)
    32    %13 = deref_var &v2 (function_temp uint8_t)
    8     %14 = @load_deref (%13) (access=none)
    32    %15 = deref_var &v2 (function_temp uint8_t)
    8     %16 = @load_deref (%15) (access=none)
    32    %17 = deref_var &v2 (function_temp uint8_t)
    8     %18 = @load_deref (%17) (access=none)
                @store_deref (%8, %18) (wrmask=x, access=none)
                @copy_deref (%8, %5) (dst_access=0, src_access=0)
    32    %19 = deref_var &buf4 (ssbo Block3)
    32    %20 = deref_struct &%19->m0 (ssbo uint8_t)
    32    %21 = deref_var &v1 (constant uint8_t)
    8     %22 = load_const (0x08)
                @store_deref (%8, %22 (0x8)) (wrmask=x, access=none)
                @memcpy_deref (%20, %21, %10 (0x1)) (dst_access=0, src_access=0)
    8     %23 = @load_deref (%8) (access=none)
    32    %24 = deref_var &v1 (constant uint8_t)
    8     %25 = @load_deref (%24) (access=none)
    8     %26 = @load_deref (%4) (access=none)
                @store_ssbo (%3, %10 (0x1), %1 (0x0)) (wrmask=xyzw, access=restrict, align_mul=4, align_offset=0, offset_shift=0)
    8x4   %27 = vec4 %14, %16, %23, %25
    32    %28 = load_const (0x00000010)
                @store_ssbo (%27, %10 (0x1), %28 (0x10)) (wrmask=xyzw, access=restrict, align_mul=1, align_offset=0, offset_shift=0)
    32    %29 = load_const (0x00000014)
                @store_ssbo (%26, %10 (0x1), %29 (0x14)) (wrmask=x, access=restrict, align_mul=1, align_offset=0, offset_shift=0)
    block b1:
}
');
INSERT INTO "examples" VALUES('opt_memcpy-miscompile-6fcea38a-1','opt_memcpy-miscompile-6fcea38a','["memcpy"]',6,1,1.32479515199884190224e+00,'[1, 73, "0.1.0"]','{"verdict": "miscompile", "pass": "opt_memcpy", "chain": ["opt_memcpy"], "message": "the results differ", "input": {"words": {}, "aliases": {}, "sizes": {}, "undef": 0, "workgroup": [0, 0, 0]}, "difference": {"location": "ssbo2+32", "source": "0x00000004", "target": "0x00000000"}, "notes": [], "before": "// nirfuzz: format 1\nshader: MESA_SHADER_COMPUTE\nworkgroup_size: 1, 1, 1\nnum_ssbos: 3\nstruct S0e {\n    uint f0 (offset=0);\n}\ninterface Block1 {\n    S0e[4,stride=4] m0 (offset=0);\n    S0e[4,stride=4] m1 (offset=16);\n    uint m2 (offset=32);\n}\ndecl_var ssbo INTERP_MODE_NONE none Block1 buf2 (0, 0, 2)\ndecl_function main () (entrypoint)\n\nimpl main {\n    decl_var  INTERP_MODE_NONE none uint v3\n    block b0:  // preds:\n    32    %0 = load_const (0x00000004)\n    32    %1 = deref_var &buf2 (ssbo Block1)\n    32    %2 = deref_var &v3 (function_temp uint)\n               @store_deref (%2, %0 (0x4)) (wrmask=x, access=none)\n    32    %3 = deref_struct &%1->m2 (ssbo uint)\n               @memcpy_deref (%3, %2, %0 (0x4)) (dst_access=0, src_access=0)\n    block b1:\n}\n", "after": "// nirfuzz: format 1\nshader: MESA_SHADER_COMPUTE\nworkgroup_size: 1, 1, 1\nnum_ssbos: 3\nstruct S0e {\n    uint f0 (offset=0);\n}\ninterface Block1 {\n    S0e[4,stride=4] m0 (offset=0);\n    S0e[4,stride=4] m1 (offset=16);\n    uint m2 (offset=32);\n}\ndecl_var ssbo INTERP_MODE_NONE none Block1 buf2 (0, 0, 2)\ndecl_function main () (entrypoint)\n\nimpl main {\n    decl_var  INTERP_MODE_NONE none uint v3\n    block b0:  // preds:\n    32    %0 = load_const (0x00000004)\n    32    %1 = deref_var &buf2 (ssbo Block1)\n    32    %2 = deref_var &v3 (function_temp uint)\n               @store_deref (%2, %0 (0x4)) (wrmask=x, access=none)\n    32    %3 = deref_struct &%1->m2 (ssbo uint)\n    32    %4 = @load_deref (%2) (access=none)\n               @store_deref (%2, %4) (wrmask=x, access=none)\n    block b1:\n}\n", "input_lines": ["all zero"]}','// nirfuzz: format 1
// nirfuzz: pass opt_memcpy
// nirfuzz: expect historic miscompile
// nirfuzz: undef 0
// | opt_memcpy: the results differ
// | Found in case 73 of seed 1, by nirfuzz 0.1.0.
shader: MESA_SHADER_COMPUTE
workgroup_size: 1, 1, 1
num_ssbos: 3
struct S0e {
    uint f0 (offset=0);
}
interface Block1 {
    S0e[4,stride=4] m0 (offset=0);
    S0e[4,stride=4] m1 (offset=16);
    uint m2 (offset=32);
}
decl_var ssbo INTERP_MODE_NONE none Block1 buf2 (0, 0, 2)
decl_function main () (entrypoint)

impl main {
    decl_var  INTERP_MODE_NONE none uint v3
    block b0:  // preds:
    32    %0 = load_const (0x00000004)
    32    %1 = deref_var &buf2 (ssbo Block1)
    32    %2 = deref_var &v3 (function_temp uint)
               @store_deref (%2, %0 (0x4)) (wrmask=x, access=none)
    32    %3 = deref_struct &%1->m2 (ssbo uint)
               @memcpy_deref (%3, %2, %0 (0x4)) (dst_access=0, src_access=0)
    block b1:
}
','// nirfuzz: format 1
// nirfuzz: pass opt_memcpy
// nirfuzz: expect historic miscompile
// nirfuzz: input ssbo1+0 0x00000007 0x00000004 0x00000001 0x00000006 0x00000003 0x00000002 0x00000002 0x00000004
// nirfuzz: input ssbo2+0 0x00000005 0x00000006
// nirfuzz: input ssbo2+16 0x00000001 0x00000001 0x00000002 0x00000007 0x00000003
// nirfuzz: input ssbo0+0 0x00000003 0x00000005 0x00000002 0x00000005
// nirfuzz: input ssbo0+20 0x00000002 0x00000008
// nirfuzz: input ssbo0+32 0x00000001 0x00000001 0x00000003 0x00000002 0x00000002 0x00000006 0x00000003 0x00000002
// nirfuzz: input ssbo0+64 0x00000001
// | opt_memcpy: the results differ
// | Found in case 73 of seed 1, by nirfuzz 0.1.0.
shader: MESA_SHADER_COMPUTE
workgroup_size: 1, 1, 1
num_ssbos: 3
float_controls_execution_mode: 0x00000007
options: avoid_ternary_with_two_constants=1, has_bfe=1, has_bfi=1, has_bfm=1, has_fcanonicalize=1, has_iadd3=1, has_icsel_eqz16=1, has_icsel_eqz32=1, has_ldexp=1, has_rotate16=1, has_rotate32=1, has_uclz=1, lower_bitfield_extract=1, lower_bitfield_insert=1, lower_fdiv=1, lower_fdph=1, lower_fisnormal=1, lower_flrp16=1, lower_flrp32=1, lower_flrp64=1, lower_fminmax_signed_zero=1, lower_fmod=1, lower_hadd=1, lower_hadd64=1, lower_insert_byte=1, lower_insert_word=1, lower_int64_options=12062577, lower_isign=1, lower_mul_32x16=1, lower_scmp=1, lower_uadd_carry=1, lower_ufind_msb=1, lower_usub_borrow=1, max_unroll_iterations=32, support_16bit_alu=1
struct S0e {
    uint f0 (offset=0);
}
interface Block1 {
    S0e[4,stride=4] m0 (offset=0);
    S0e[4,stride=4] m1 (offset=16);
    uint m2 (offset=32);
}
decl_var ssbo INTERP_MODE_NONE none Block1 buf2 (0, 0, 2)
decl_function main () (entrypoint)

impl main {
    decl_var  INTERP_MODE_NONE none S0e[4,stride=4] v3
    block b0:  // preds:
    32     %0 = load_const (0x0000003c)
    32     %1 = load_const (0x00000000)
    32x2   %2 = @load_ssbo (%1 (0x0), %0 (0x3c)) (access=none, align_mul=4, align_offset=0, offset_shift=0)
    32     %3 = deref_var &buf2 (ssbo Block1)
    32     %4 = deref_struct &%3->m0 (ssbo S0e[4,stride=4])
    32     %5 = load_const (0x00000001)
    32     %6 = deref_array &(*%4)[%5 (0x1)] (ssbo S0e) (in bounds)
    32     %7 = deref_struct &%6->f0 (ssbo uint)
    32     %8 = mov %2.y
                @store_deref (%7, %8) (wrmask=x, access=none)
                @store_deref (%7, %8) (wrmask=x, access=none)
    32     %9 = deref_var &v3 (function_temp S0e[4,stride=4])
    32    %10 = deref_array &(*%9)[*] (function_temp S0e)
    32    %11 = deref_array &(*%4)[*] (ssbo S0e)
                @copy_deref (%10, %11) (dst_access=0, src_access=0)
    32    %12 = load_const (0x00000002)
    32    %13 = deref_array &(*%9)[%12 (0x2)] (function_temp S0e)
    32    %14 = deref_struct &%13->f0 (function_temp uint)
    32    %15 = @load_deref (%14) (access=none)
    32    %16 = @load_deref (%7) (access=non-uniform)
                @store_deref (%7, %15) (wrmask=x, access=none)
    32    %17 = deref_var &v3 (function_temp S0e[4,stride=4])
    32    %18 = deref_array &(*%17)[%12 (0x2)] (function_temp S0e)
    32    %19 = deref_struct &%18->f0 (function_temp uint)
                @store_deref (%19, %16) (wrmask=x, access=none)
    32    %20 = deref_struct &%3->m2 (ssbo uint)
    32    %21 = load_const (0x00000004)
                @memcpy_deref (%20, %14, %21 (0x4)) (dst_access=0, src_access=0)
    32    %22 = deref_struct &%3->m1 (ssbo S0e[4,stride=4])
    32    %23 = load_const (0x00000010)
    32    %24 = deref_array &(*%22)[%5 (0x1)] (ssbo S0e) (in bounds)
    32    %25 = deref_struct &%24->f0 (ssbo uint)
    32    %26 = mov %2.y
                @store_deref (%25, %26) (wrmask=x, access=coherent)
                @memcpy_deref (%22, %9, %23 (0x10)) (dst_access=4, src_access=0)
    32    %27 = @load_deref (%25) (access=none)
    32    %28 = @load_deref (%14) (access=none)
    32x2  %29 = vec2 %27, %28
                @store_ssbo (%29, %5 (0x1), %1 (0x0)) (wrmask=xy, access=restrict, align_mul=4, align_offset=0, offset_shift=0)
    block b1:
}
');
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "facts" VALUES('settings','{"target": "historic", "passes": "opt_memcpy", "seed": 1, "inputs": 32, "size": 40, "profile": null, "engine": "random", "baseline": null, "shard": 1, "shards": 1, "target_build": "4e178d107f97", "baseline_build": ""}');
INSERT INTO "facts" VALUES('description','"the same, with the defects of their first published versions"');
INSERT INTO "facts" VALUES('known','[]');
INSERT INTO "facts" VALUES('finished','true');
INSERT INTO "facts" VALUES('schedule','{"issued": [80], "unfinished": []}');
INSERT INTO "facts" VALUES('run_start','1.7119769689961686');
INSERT INTO "facts" VALUES('tracebacks','{}');
CREATE TABLE queue (
    key INTEGER PRIMARY KEY AUTOINCREMENT, label TEXT NOT NULL REFERENCES symptoms,
    urgent INTEGER NOT NULL, shape TEXT NOT NULL, origin TEXT NOT NULL, text TEXT NOT NULL
);
CREATE TABLE symptoms (
    label TEXT PRIMARY KEY, pass TEXT NOT NULL, verdict TEXT NOT NULL, signature TEXT NOT NULL,
    hits INTEGER NOT NULL DEFAULT 0, seconds REAL NOT NULL DEFAULT 0
);
INSERT INTO "symptoms" VALUES('opt_memcpy-invalid-c116dabb','opt_memcpy','invalid','store_deref: writes to read-only memory',1,5.35701820008398499339e-02);
INSERT INTO "symptoms" VALUES('opt_memcpy-miscompile-6fcea38a','opt_memcpy','miscompile','wrong result',1,2.55981887999951140955e-01);
CREATE INDEX examples_by_label ON examples (label);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('queue',2);
COMMIT;
