# SPDX-License-Identifier: GPL-2.0-only
"""Repairs of NUMA placement, in the guest with two nodes. The kernel's own accounts are the judge."""

import re
import time

import build
from case import wait_until
from dram import ARRAYS, durations, is_well_sampled, of_kind
from findings import OPTIONS

MIB = 1 << 20
PAGE = 4096
BLAMED = {name: ARRAYS[name] for name in ("touched_by_one", "far_away")}


class RepairTests:
    @classmethod
    def programs(cls):
        return [*super().programs(), *(build.product() / f"libmemwatch-{name}.so" for name in ("alloc", "repair"))]

    def bytes_by_node(self, pid):
        """Of the largest mapping."""
        lines = self.guest.run(f"cat /proc/{pid}/numa_maps").splitlines()
        counts = [dict(re.findall(r" N(\d)=(\d+)", line)) for line in lines]
        return max(([PAGE * int(count.get(node, 0)) for node in "01"] for count in counts), key=sum)

    def fix(self, options, enough):
        """Gives the moves by object, and what each node has gained."""
        for duration in durations(1.5):
            target = self.start_sweeper()
            before = self.bytes_by_node(target)
            command = f"memwatchctl fix {target} --numa {OPTIONS} --duration {duration} {options}"
            status, _, err = self.guest.attempt(command)
            gains = [now - then for now, then in zip(self.bytes_by_node(target), before)]
            self.kill(target)
            if status:
                self.assertIn("cannot tell where its pages should be", err)
                self.assertEqual(gains, [0, 0])
                continue
            moves = self.take_report()["moves"]
            if is_well_sampled([move["finding"] for move in moves], BLAMED) and all(map(enough, moves)):
                return {move["finding"]["object"]["name"]: move for move in moves}, gains
        self.fail(f"not enough samples: {err if status else moves}")

    def assert_bytes(self, moves, key, **wanted):
        self.assertEqual({name: move[key] / MIB for name, move in moves.items()}, wanted)

    def test_fix_removes_the_imbalance(self):
        moves, gains = self.fix("", lambda move: move["after"])
        self.assert_bytes(moves, "moved_bytes", touched_by_one=8, far_away=16)
        self.assertEqual(gains, [8 * MIB, -8 * MIB])
        spread, bound = moves["touched_by_one"], moves["far_away"]
        self.assertEqual(spread["before"]["numa_imbalance"], 1)
        self.assertLess(spread["after"]["numa_imbalance"], 0.5)
        self.assertEqual((bound["before"]["local_share"], bound["after"]["local_share"]), (0, 1))

    def test_fix_moves_nothing_in_a_dry_run(self):
        moves, gains = self.fix("--dry-run", lambda move: True)
        self.assert_bytes(moves, "misplaced_bytes", touched_by_one=8, far_away=16)
        self.assert_bytes(moves, "moved_bytes", touched_by_one=0, far_away=0)
        self.assertEqual(gains, [0, 0])

    def test_fix_trusts_its_findings_beside_unexamined_time(self):
        in_kernel = "dd if=/dev/zero of=/dev/null bs=1M & : >$!.log; echo $! >>children; " * 4
        target = self.start_sweeper(f"sh -c '{in_kernel}exec sweeper'")
        self.started += map(int, self.guest.run("cat children; rm children").split())
        for duration in durations(3):
            command = f"memwatchctl fix {target} --numa --dry-run {OPTIONS} --duration {duration}"
            status, _, err = self.guest.attempt(command)
            if not status:
                self.assertTrue(self.take_report()["moves"])
                return
        self.fail(err)

    def run_on_the_heap(self, options, enough):
        """Gives the report, and the bytes of the block on each node."""
        for duration in durations(1.5):
            ctl = self.start(f"memwatchctl run {OPTIONS} {options} -- sweeper heap")
            target = int(wait_until(lambda: self.guest.attempt("pidof sweeper")[1], "the sweeper"))
            self.wait_for_stop(target)
            placement = self.bytes_by_node(target)
            self.guest.run(f"kill -CONT {target}")
            time.sleep(duration)
            self.guest.run(f"kill {target}")
            self.finish(ctl)
            self.guest.run("cp report.json last.json")
            report = self.take_report()
            if enough(report):
                return report, placement
        self.fail(f"not enough in {report}")

    def test_run_fix_interleaves_the_blamed_block(self):
        def sampled(report):
            return any(m["accesses"][0]["samples"] >= ARRAYS["touched_by_one"] for m in report["measurements"])

        def decided(report):
            """A run is repeated for longer only if memwatch says that it could not tell."""
            has_verdict = of_kind(report["findings"], "numa_imbalance") or report["detectors"]["numa"]["state"] == "ok"
            return sampled(report) and has_verdict

        report, placement = self.run_on_the_heap("", sampled)
        (finding,) = of_kind(report["findings"], "numa_imbalance")
        self.assertIsNone(finding["repair"]["reason"], report)
        self.assertEqual((finding["metrics"]["numa_imbalance"], finding["repair"]["method"]), (1, "interleave"))
        self.assertEqual([round(size / MIB) for size in placement], [16, 0])

        self.guest.run("mv last.json blame.json")
        report, placement = self.run_on_the_heap("--fix blame.json", decided)
        self.assertEqual([round(size / MIB) for size in placement], [8, 8])
        self.assertEqual(of_kind(report["findings"], "numa_imbalance"), [])
        (repair,) = [each for each in report["repairs"] if each["method"] == "interleave"]
        self.assertEqual((repair["id"], repair["blocks"], repair["gone"]), (finding["id"], 1, True))
