# SPDX-License-Identifier: GPL-2.0-only
"""Usage: hot_keys.py PORT NR_KEYS SECONDS

Two clients of a memcached on loopback, whose requests are mostly its work.
"""

import concurrent.futures
import socket
import sys
import time

KEYS_A_REQUEST = 2000


def ask(port, key, seconds):
    request, count = b"get " + b" ".join([key] * KEYS_A_REQUEST) + b"\r\n", 0
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"set %s 0 0 1 noreply\r\nx\r\n" % key)
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            connection.sendall(request)
            tail = b""
            while not tail.endswith(b"END\r\n"):
                tail = tail[-4:] + (connection.recv(1 << 20) or sys.exit("the server has gone"))
            count += KEYS_A_REQUEST
    return count


def main():
    port, nr_keys, seconds = int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
    with concurrent.futures.ThreadPoolExecutor() as pool:
        counts = pool.map(lambda client: ask(port, b"k%d" % (client % nr_keys), seconds), range(2))
        print(f"rate {sum(counts) / seconds:.0f}")


if __name__ == "__main__":
    main()
