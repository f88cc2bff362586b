# SPDX-License-Identifier: GPL-2.0-only
"""fix.patch applies, compiles, parts the data and keeps the results. tests/bench/patches.py measures what it gains."""

import os
import random
import shutil
import subprocess

from support import cli
from support.patching import PatchCase

HEADERS = "#include <stdint.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
STATS = "static struct { long hits, misses; } stats __attribute__((aligned(64)));\n"


def c(declarations, one, two, setup="", results="0L", name="main.c"):
    """`one` and `two` are the data that the functions of those names add to."""
    extern = 'extern "C" ' * name.endswith(".cpp")
    return {name: f"""{HEADERS}{declarations}
{extern}__attribute__((noipa)) void one(int id) {{ (void)id; {one} += 1; }}
{extern}__attribute__((noipa)) void two(int id) {{ (void)id; {two} += 2; }}
int main(void)
{{
    int id = 0;
    {setup}
    printf("%p ", (void *)&{one});
    id++;
    printf("%p ", (void *)&{two});
    one(0);
    two(id);
    printf("%ld %ld\\n", (long){two}, (long)({results}));
}}
"""}


def placed(assignment, address):
    """Allocates until the data cannot lie across two lines."""
    return f"do {{\n{assignment};\n}} while ((uintptr_t)({address}) % 64 > 16);"


class Records(PatchCase):
    def test_one_of_several_names_is_aligned_in_place(self):
        files = c("static struct { long a, hits, misses; } stats __attribute__((aligned(64))) = { 1, 2, 3 };",
                  "stats.hits", "stats.misses")
        self.assertIn("long a, hits, misses __attribute__((aligned(64)));", *self.assert_patched(files))

    def test_no_edit_goes_into_a_branch_that_the_build_leaves_out(self):
        members = "long hits;\n#ifdef TUNED\n_Alignas(64)\n#endif\nlong misses;"
        files = c(f"static struct {{ {members} }} stats __attribute__((aligned(64)));", "stats.hits", "stats.misses")
        self.assertIn("long misses __attribute__((aligned(64)));", *self.assert_patched(files))

    def test_calloc_of_a_holder_in_another_file_keeps_its_zeroes(self):
        header = "typedef struct {\n\tlong in;\n\tlong out;\n} flow_t;\n"
        header += "struct link { flow_t flow; long errors; };\nstruct link *link_new(void);\n"
        files = c('#include "link.h"\nstruct link *wire;', "wire->flow.in", "wire->flow.out",
                  placed("wire = link_new()", "wire"),
                  "wire->errors", "src/main.c")
        files["include/link.h"] = header
        files["src/link.c"] = '#include <stdlib.h>\n#include "link.h"\n'
        files["src/link.c"] += 'struct link *link_new(void)\n{\n\treturn calloc(1, sizeof(struct link));\n}\n'
        self.assertIn("return calloc_lines(1, sizeof(struct link));", self.assert_patched(files))

    def test_an_allocator_that_cannot_align_gets_padding(self):
        files = c("struct slot {\n\tlong n;\n} *slots;", "slots[id].n", "slots[id].n",
                  placed("slots = realloc(NULL, 2 * sizeof *slots)", "slots") + "slots[1].n = slots[0].n = 0;")
        self.assertEqual(self.assert_patched(files), ["char padding[56];"])

    def test_padding_never_shifts_an_initialiser(self):
        self.record(c("struct pair { long a; long b; } *p;", "p->a", "p->b",
                      placed("p = realloc(NULL, sizeof(*p))", "p") + "*p = (struct pair){ 1, 2 };"))
        self.assert_refused("would shift the initialiser at main.c")

    def test_a_size_that_the_program_relies_on_stays(self):
        for use in ['_Static_assert(sizeof(struct head) == 16, "");',
                    "void save(FILE *f) { fwrite(&head, sizeof head, 1, f); }"]:
            with self.subTest(use):
                self.record(c("struct head { long a; long b; };\n_Alignas(64) struct head head;\n" + use, "head.a",
                              "head.b"))
                self.assert_refused("depends on the type's size or bytes")

    def test_a_macro_may_declare_other_members(self):
        files = c("#define HEAD long refs;\n#define LINK(t) struct t *\nstruct node {\nHEAD\nLINK(node) next;\n"
                  "long n;\n};\n"
                  "_Alignas(64) struct node nodes[2];", "nodes[id].n", "nodes[id].n")
        self.assertEqual(self.assert_patched(files), ["struct __attribute__((aligned(64))) node {"])

    def test_variables(self):
        self.assertEqual(len(self.assert_patched(c("int ticks = 1, tocks = 2;", "ticks", "tocks"))), 1)

    def test_a_template_keeps_its_methods(self):
        files = c("template <class T> struct Cell {\n\tT n{ 3 };\n\tT twice() const { return 2 * n; }\n"
                  "};\n" "alignas(64) Cell<long> cells[4];",
                  "cells[id].n", "cells[id].n", results="cells[1].twice()", name="main.cpp")
        self.assertEqual(self.assert_patched(files), ["template <class T> struct alignas(64) Cell {"])
        self.assertEqual(self.proposed["code"], "template <class T> struct alignas(64) Cell {\n T n{ 3 };\n"
                         " T twice() const { return 2 * n; }\n};\n")


class Arrays(PatchCase):
    def test_an_array_is_followed_into_functions(self):
        files = c("_Alignas(64) long before, sums[3] = { 5, 6, 7 }, after = 1;\n"
                  "static long total(const long *v, int n) { long t = 0; while (n--) t += v[n]; return t; }",
                  "sums[id]", "sums[id]", results="total(sums, sizeof(sums) / sizeof(sums[0])) + after")
        self.assertIn("const struct padded_sums *v", "".join(self.assert_patched(files)))

    def test_a_pointer_to_one_element_leads_to_its_array(self):
        files = c("long *sums, *left, *right;", "*left", "*right",
                  "sums = calloc(2, sizeof *sums);\nleft = &sums[id];\nright = sums + 1;")
        self.assertIn("right = &sums[1].value;", self.assert_patched(files))

    def test_an_address_may_be_kept_in_a_table(self):
        keep = "_Alignas(64) long sums[2];\nlong *known[4];\nvoid keep(int i) { known[i] = &sums[i]; }"
        self.assert_patched(c(keep, "sums[id]", "sums[id]"))
        self.record(c(keep + "long f(int i) { return known[i][1]; }", "sums[id]", "sums[id]"))
        self.assert_refused("layout may matter")

    def test_calloc_of_scalars(self):
        files = c("long *sums;", "sums[id]", "sums[id]", "sums = (long *)calloc(2, sizeof(long));", "sums[0]")
        self.assertIn("if (sums) memset(sums, 0, 2 * sizeof(struct padded_sums));", self.assert_patched(files))

    def test_code_that_walks_the_array_gets_no_patch(self):
        for walk in ["long f(void) { long *p = sums; return *++p; }",
                     "long g(void *v) { long *p = v; return p[1]; }\nlong f(int i) { return g(&sums[i]); }",
                     "void f(FILE *out) { fwrite(sums, 8, 2, out); }"]:
            with self.subTest(walk):
                self.record(c("_Alignas(64) long sums[2];\n" + walk, "sums[id]", "sums[id]"))
                self.assert_refused(r"layout may matter .* at main.c:\d")

    def test_rows(self):
        files = c("#define K 3\n_Alignas(64) long rows[2][K];", "rows[id][1]", "rows[id][1]", results="rows[0][1]")
        self.assertRegex(*self.assert_patched(files), r"rows\[2\]\[K \+ \d+\];")

    def test_a_table_gets_the_thread_first(self):
        files = c("#define BINS 16\n_Alignas(64) long table[BINS][2];", "table[0][id]", "table[0][id]",
                  "table[15][0] = 7;", "table[15][0]")
        added = self.assert_patched(files, offsets=range(0, 256, 16))
        self.assertEqual(added[0], "_Alignas(64) long table[2][BINS + 8];")

    def test_an_array_of_atomics_changes_no_use(self):
        files = c("#include <atomic>\nalignas(64) std::atomic<long> counts[2];", "counts[id]", "counts[id]",
                  "counts[1] = 4;", name="main.cpp")
        self.assertIn("alignas(64) padded_counts counts[2];", self.assert_patched(files))

    def test_a_container_of_scalars(self):
        files = c("#include <array>\nalignas(64) std::array<long, 2> sums;\n"
                  "long total() { long t = 0; for (auto &s : sums) t += s; for (long s : sums) t += s; return t; }",
                  "sums[id]", "sums[id]", "sums.fill(3);", "total()", "main.cpp")
        self.assertIn("std::array<padded_sums, 2> sums;", "".join(self.assert_patched(files)))


def rust(items, one, two, make):
    return f"""use std::sync::atomic::{{AtomicU64, Ordering::Relaxed}};
{items}
#[no_mangle] #[inline(never)] fn one(data: &Data, _id: usize) {{ {one}.fetch_add(1, Relaxed); }}
#[no_mangle] #[inline(never)] fn two(data: &Data, _id: usize) {{ {two}.fetch_add(2, Relaxed); }}
fn main() {{
    let data = {make};
    let address = |counter: &AtomicU64| counter as *const AtomicU64;
    let _id = std::hint::black_box(0);
    one(&data, _id);
    print!("{{:p}} ", address(&{one}));
    let _id = std::hint::black_box(1);
    two(&data, _id);
    println!("{{:p}} {{:?}}", address(&{two}), {two});
}}
"""


class Rust(PatchCase):
    def test_fields_keep_their_types(self):
        module = """use std::sync::atomic::AtomicU64;
/// Counts.
#[derive(Debug, Default)]
#[repr(align(16))]
pub struct Data { pub hits: AtomicU64, pub misses: AtomicU64 }
impl Data {
    pub fn new() -> Self { Self { hits: 1.into(), ..Self::default() } }
}
"""
        make = "{ let Data { hits, misses } = Data::new(); Box::new(Data { hits: misses, misses: hits }) }"
        added = self.assert_patched({"main.rs": rust("mod data;\nuse data::Data;", "data.hits", "data.misses", make),
                                     "data.rs": module})
        self.assertIn("#[repr(C)]", added)

    def test_elements_get_a_wrapper(self):
        items = "#[repr(align(16))]\nstruct Data { slots: [AtomicU64; 2] }\nconst ZERO: AtomicU64 = AtomicU64::new(7);"
        added = self.assert_patched({"main.rs": rust(items, "data.slots[_id]", "data.slots[_id]",
                                                     "Box::new(Data { slots: [ZERO; 2] })")})
        self.assertIn("struct Data { slots: [CacheLine<AtomicU64>; 2] }", added)


class Files(PatchCase):
    (SOURCE,) = c("/* caf\xe9 */\n\n" + STATS, "stats.hits", "stats.misses").values()

    def test_as_editors_save_them(self):
        last = c("extern long sums[2];", "sums[id]", "sums[id]")["main.c"] + "_Alignas(64) long sums[2];"
        variants = {
            "crlf.c": self.SOURCE.replace("\n", "\r\n"),
            "mark.c": "\ufeff" + STATS + self.SOURCE.replace(STATS, ""),
            "latin 1.c": self.SOURCE.encode("latin-1"),
            "escape.c": self.SOURCE.replace("caf", "\x1b[2J"),
            "no final newline.c": last,
        }
        for name, text in variants.items():
            with self.subTest(name):
                self.assert_patched({name: text})
            with self.subTest(name, tool="git"):
                if not shutil.which("git"):
                    self.skipTest("git is not installed")
                self.assert_patched({name: text}, ["git", "apply"])

    def test_control_characters_in_a_changed_line_give_no_patch(self):
        self.record({"main.c": self.SOURCE.replace("long hits", "/* \x1b[2J */ long hits")})
        self.assert_refused("control characters")
        self.assertNotIn(b"\x1b", self.output())

    def test_a_source_that_has_changed_gives_no_patch(self):
        self.record({"main.c": self.SOURCE})
        source = self.folder / "main.c"
        os.utime(source, (2**32, 2**32))
        self.assert_refused("main.c is newer than the program")
        source.write_text("\n" + self.SOURCE)
        os.utime(source, (1, 1))
        self.assert_refused("main.c has changed since the build")

    def test_text_shows_it_in_place_of_the_code_even_when_saved(self):
        self.record({"main.c": self.SOURCE.replace("\n", "\r\n").replace("static ", "static\t")})
        fix, saved = self.fix(), self.scratch / "saved.json"
        saved.write_bytes(self.output("--format", "json"))
        for text in self.output(), subprocess.check_output([cli.CTL, "report", saved]):
            self.assertIn(f"Apply with `patch -p1` in {self.folder}:\n\n{fix['patch']}".encode(), text)
            self.assertNotIn(b"stdalign", text)
        self.assertEqual((self.folder / "main.c").read_bytes().count(b"aligned"), 1)

    def test_damaged_source_does_no_harm(self):
        self.record(c("struct bank { long *sums; int n; } bank;\nlong total(long *v) { return v[0] + v[1]; }",
                      "bank.sums[id]", "bank.sums[id]",
                      "bank.sums = calloc(2, sizeof(long));", "total(bank.sums)"))
        source, chance, outcomes = self.folder / "main.c", random.Random(1), set()
        text = source.read_text()
        for _ in range(20):
            at = chance.randrange(len(text))
            source.write_text(text[:at] + chance.choice(["(", ")", "{", "}", "[", "<", '"', "/*", "#", "\\",
                                                         ""]) + text[at + chance.randrange(9):])
            os.utime(source, (1, 1))
            outcomes.add(bool(self.fix()["patch"]))
        self.assertEqual(outcomes, {False, True})
