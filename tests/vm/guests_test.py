# SPDX-License-Identifier: GPL-2.0-only
"""Which tests run on which machine. Each class is one boot."""

import qemu
from device import DeviceTests, EmulationTests, ProbeTests
from dram import ControllerTests, DramCase, DramServiceTests, GenerationTests, LoadTests, SubNumaTests
from findings import FindingCase, PebsTests, TimerTests, Zen3Tests, Zen4Tests
from kernel import DebugInfoTests, KernelSharingTests, KernelTests
from kunit import KUnitTests
from preload import PreloadTests
from quirks import ShortageTests, SourceTests
from relay import RelayTests
from repair import RepairTests
from robustness import RobustnessTests
from self_test import SelfTestTests
from service import ServiceTests


class Debug(KUnitTests, DeviceTests, RelayTests, RobustnessTests, KernelTests, DebugInfoTests, FindingCase):
    kernel = "debug"


class Debian61(DeviceTests, ProbeTests, TimerTests, KernelSharingTests, PebsTests, RelayTests, ServiceTests,
               PreloadTests, FindingCase):
    kernel = "6.1"


class Debian612(EmulationTests, TimerTests, PebsTests, SourceTests, ShortageTests, FindingCase):
    kernel = "6.12"


class TwoSockets(ControllerTests, LoadTests, DramServiceTests, RepairTests, SelfTestTests, DramCase):
    pass


class SubNuma(SubNumaTests, GenerationTests, DramCase):
    machine = qemu.SUB_NUMA


class Zen3(Zen3Tests, FindingCase):
    kernel = "6.1"
    cpu = qemu.ZEN3


class Zen4(Zen4Tests, FindingCase):
    kernel = "6.12"
    cpu = qemu.ZEN4
