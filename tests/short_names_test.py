# SPDX-License-Identifier: GPL-2.0-only
"""Short names and smart pointers' counts in real programs. unit/short_name_test.c has the rules."""

import shutil
import subprocess

from diff_test import DiffCase, edited
from support import machine
from support.programs import ProgramCase, fields_of

CXX = """
#include <atomic>
#include <memory>
#include <thread>
template <class Key> struct alignas(16) Shard { std::atomic<long> hits, misses; };
struct Config { long limit; };
auto config = std::make_shared<Config>();
[[gnu::noinline]] void count(Shard<std::unique_ptr<Config>> *shard) { for (;;) shard->hits++; }
[[gnu::noinline]] void miss(Shard<std::unique_ptr<Config>> *shard) { for (;;) shard->misses++; }
[[gnu::noipa]] void use(std::shared_ptr<Config>) {}
void copy() { for (;;) use(config); }
int main(int, char **argv)
{
    auto shard = new Shard<std::unique_ptr<Config>>;
    std::thread other([=] { *argv[1] == 's' ? count(shard) : copy(); });
    *argv[1] == 's' ? miss(shard) : copy();
}
"""
RUST = """
use std::sync::Arc;
struct Config(u64);
#[inline(never)]
fn copy(config: &Arc<Config>) { loop { std::hint::black_box(config.clone()); } }
fn main() {
    let config = Arc::new(Config(1));
    std::thread::scope(|scope| { scope.spawn(|| copy(&config)); copy(&config) });
}
"""


@machine.needs_contention
class Names(DiffCase, ProgramCase):
    def build(self, file, text, *command):
        if not shutil.which(command[0]):
            self.skipTest(f"{command[0]} is not installed")
        self.set_environment(MAKEFLAGS="")
        (self.scratch / file).write_text(text)
        subprocess.run([*command, "-g", file, "-o", "program"], cwd=self.scratch, check=True)
        return self.scratch / "program"

    def test_cxx_with_split_dwarf(self):
        program = self.build("app.cpp", CXX, "g++", "-O2", "-gsplit-dwarf", "-pthread")
        finding = self.find(program, "copies", kind="true_sharing")
        self.assertIn("config (shared_ptr<Config> use count)", fields_of(finding))

        self.assertEqual(self.find(program, "shard")["object"]["type"], "Shard<std::unique_ptr<Config>>")
        now = self.report()
        older = edited(now, findings__object__type="Shard<std::unique_ptr<Config, std::default_delete<Config> > >")
        self.assertEqual(self.statuses(older, now), ["unchanged"])

        next(self.scratch.glob("*.dwo")).unlink()
        self.assertIn("app.dwo is missing", self.find(program, "shard")["debug_info_missing"])

    def test_rust(self):
        finding = self.find(self.build("app.rs", RUST, "rustc", "-O", "-Awarnings"), kind="true_sharing")
        self.assertIn("config (Arc<app::Config> strong count)", fields_of(finding))
