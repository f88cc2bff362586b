#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""A client written from uapi/memwatch_netlink.h with pyroute2. Prints each message as a JSON line."""

import json

from pyroute2.netlink import NLM_F_REQUEST, genlmsg
from pyroute2.netlink.generic import GenericNetlinkSocket

CMD_RESEND = 2


class Message(genlmsg):
    nla_map = (
        ("UNSPEC", "none"),
        ("PAD", "none"),
        ("EVENT", "uint32"),
        ("INSTANCE", "uint64"),
        ("SEQUENCE", "uint64"),
        ("TIME", "uint64"),
        ("RUN_DIR", "asciiz"),
        ("ID", "uint64"),
        ("KIND", "asciiz"),
        ("PID", "uint32"),
        ("START_TIME", "uint64"),
        ("PROCESS", "asciiz"),
        ("CGROUP", "asciiz"),
        ("TIME_SHARE", "uint32"),
        ("JSON", "asciiz"),
        ("REASON", "asciiz"),
    )


link = GenericNetlinkSocket()
link.bind("memwatch", Message)
link.add_membership("findings")

request = Message()
request["cmd"], request["version"] = CMD_RESEND, 1
link.put(request, link.prid, NLM_F_REQUEST)

while True:
    for message in link.get():
        print(json.dumps({name.lower(): value for name, value in message["attrs"]}), flush=True)
