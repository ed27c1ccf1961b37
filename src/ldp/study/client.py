"""The command of every rule: `client.py SOCKET_FOLDER STAGE PLAN RESULTS OUTPUT THREADS`.

It hands the task and its own output stream to the run's workers, and waits. It imports nothing that takes time.
"""

import os
import socket
import sys

if __name__ == "__main__":
    request = b"\0".join(map(os.fsencode, [os.getcwd(), *sys.argv[2:]]))  # noqa: PTH109
    os.chdir(sys.argv[1])  # the path of a socket may have only about 100 characters
    with socket.socket(socket.AF_UNIX) as server:
        server.connect("socket")
        socket.send_fds(server, [request], [sys.stdout.fileno()])
        reply = server.recv(1)
    sys.exit({b"0": 0, b"1": 1}.get(reply, "The worker has died; it may have run out of memory."))
