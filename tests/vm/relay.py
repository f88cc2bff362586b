# SPDX-License-Identifier: GPL-2.0-only
"""The generic netlink family against uapi/memwatch_netlink.h. guests_test.py picks the kernels."""

import errno
import json
import struct

CMD_EVENT, CMD_RESEND = 1, 2
OPEN, UPDATE, RESOLVE, BEGIN, CURRENT, END = range(1, 7)
(EVENT, INSTANCE, SEQUENCE, TIME, RUN_DIR, ID, KIND, PID, START_TIME, PROCESS, CGROUP, TIME_SHARE, JSON, REASON,
 UNKNOWN) = range(2, 17)
MAX_WORD, MAX_PATH, MAX_JSON = 63, 4095, 20000


# A value is its size, and its bytes as guest/relay_client.c takes them.
def u32(number):
    return 4, struct.pack("I", number).hex()


def u64(number):
    return 8, struct.pack("Q", number).hex()


def text(length):
    return length + 1, f"78*{length} 00"


def attribute(kind, value):
    size, words = value
    return f"{struct.pack('HH', size + 4, kind).hex()} {words} 00*{-size % 4}"


def message(command, attributes):
    header = struct.pack("BBH", command, 1, 0).hex()
    return " ".join([header, *(attribute(kind, value) for kind, value in attributes.items() if value)])


COMMON = {EVENT: u32(BEGIN), INSTANCE: u64(1), SEQUENCE: u64(2), TIME: u64(3), RUN_DIR: text(13)}
FINDING = COMMON | {
    EVENT: u32(OPEN), ID: u64(4), KIND: text(13), PID: u32(5), START_TIME: u64(6), PROCESS: text(15),
    TIME_SHARE: u32(7), JSON: text(100),
}
LONGEST = {name: text(MAX_WORD) for name in (KIND, PROCESS, REASON)}
LONGEST |= {RUN_DIR: text(MAX_PATH), CGROUP: text(MAX_PATH), JSON: text(MAX_JSON)}


def finding(changes):
    return message(CMD_EVENT, FINDING | changes)


class RelayTests:
    def assert_outcomes(self, sender, cases, join=0):
        """Each case is a message, the errno of sending it, and the group that hears it."""
        script = "\n".join(f"relay_client {sender} {words}" for words, _, _ in cases.values())
        got = dict(zip(cases, map(json.loads, self.guest.run(f"set -f; {script}").splitlines()), strict=True))
        for name, (_, error, hearer) in cases.items():
            groups = {
                group: {"join": join, "heard": "the same" if group == hearer else "nothing"}
                for group in ("findings", "requests")
            }
            self.assertEqual(got[name], {"send": error} | groups, name)

    def test_relay_repeats_good_messages(self):
        self.load()
        cases = {
            "begin": (message(CMD_EVENT, COMMON), 0, "findings"),
            "open": (finding({}), 0, "findings"),
            "longest": (finding(LONGEST | {EVENT: u32(RESOLVE)}), 0, "findings"),
            "resend": (message(CMD_RESEND, {}), 0, "requests"),
        }
        self.assert_outcomes("root", cases)

    def test_relay_is_for_administrators(self):
        self.load()
        cases = {"open": (finding({}), errno.EPERM, None), "resend": (message(CMD_RESEND, {}), errno.EPERM, None)}
        for sender in ("user", "namespace"):
            self.assert_outcomes(sender, cases, join=errno.EPERM)

    def test_relay_drops_who_joined_before_it_loaded(self):
        self.assert_outcomes("early", {"open": (finding({}), 0, None)})

    def test_relay_refuses_bad_messages(self):
        self.load()
        cases = {
            "no header": ("01", errno.EINVAL),
            "unknown command": (message(3, FINDING), errno.EOPNOTSUPP),
            "no attributes": (message(CMD_EVENT, {}), errno.EINVAL),
            "unknown event": (finding({EVENT: u32(END + 1)}), errno.ERANGE),
            "unknown attribute": (finding({UNKNOWN: u32(0)}), errno.EINVAL),
            "no JSON": (finding({JSON: None}), errno.EINVAL),
            "no reason": (finding({EVENT: u32(RESOLVE)}), errno.EINVAL),
            "short integer": (finding({ID: u32(4)}), errno.EINVAL),
            "no NUL": (finding({KIND: (4, "78*4")}), errno.EINVAL),
            "long word": (finding({KIND: text(MAX_WORD + 1)}), errno.EINVAL),
            "long JSON": (finding({JSON: text(MAX_JSON + 1)}), errno.EINVAL),
            "cut attribute": (finding({CGROUP: (100, "00*4")}), errno.EINVAL),
            "long message": (f"{finding(LONGEST)} {attribute(JSON, text(MAX_JSON))}", errno.EMSGSIZE),
            "resend with attributes": (message(CMD_RESEND, COMMON), errno.EINVAL),
        }
        self.assert_outcomes("root", {name: (*case, None) for name, case in cases.items()})
