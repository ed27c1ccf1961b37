"""Long-lived processes that the jobs of a run share, since most tasks take less time than their imports.

`start` launches a server, which imports the common libraries once and forks a worker whenever all are busy. A worker
is killed if its job is, and all of them end with the process that started them, however that ends.
"""

import atexit
import gc
import os
import selectors
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import import_module
from pathlib import Path

# Linear algebra runs on one thread, so that no number depends on the cores; the samplers start their own threads.
_ENVIRONMENT = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_COMMON = ("ldp.study.job", "netCDF4", "ldp.asymptotics.instanton", "ldp.detours.pooling", "ldp.engine.summary")
_LONGEST_REQUEST = 65536


@cache
def start() -> tuple[str, "subprocess.Popen[bytes]"]:
    """The folder of the server's socket, which only this user can enter; and the server."""
    folder = tempfile.mkdtemp(prefix="ldp-")
    paths = {name: str(Path(os.environ[name]).absolute()) for name in ("LDP_CACHE",) if os.environ.get(name)}
    server = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | _ENVIRONMENT | paths | {"LDP_WORKERS": folder},
        bufsize=0,
    )
    assert server.stdout is not None
    if not server.stdout.read(1):
        raise OSError("the worker processes could not be started")
    atexit.register(_stop, server, folder)
    return folder, server


def warm_up() -> None:
    """Have the server begin its imports now, and not at the first job."""
    pipe = start()[1].stdin
    assert pipe is not None
    pipe.write(b".")


def _stop(server: "subprocess.Popen[bytes]", folder: str) -> None:
    server.terminate()
    server.wait()
    shutil.rmtree(folder, ignore_errors=True)


@dataclass(eq=False)
class _Worker:
    pid: int
    line: socket.socket
    client: socket.socket | None = None
    stages: set[bytes] = field(default_factory=set)


class _Server:
    def __init__(self) -> None:
        self.workers: list[_Worker] = []
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind("socket")
        self.listener.listen(socket.SOMAXCONN)
        self.selector = selectors.PollSelector()
        self.selector.register(self.listener, selectors.EVENT_READ, self._accept)
        self.selector.register(sys.stdin, selectors.EVENT_READ, self._hear_parent)

    def serve(self) -> None:
        while True:
            (key, _), *_ = self.selector.select()  # one at a time, since each may close the sockets of others
            key.data()

    def _hear_parent(self) -> None:
        if not os.read(sys.stdin.fileno(), 1):
            sys.exit()
        _import_common()

    def _accept(self) -> None:
        client, _ = self.listener.accept()
        request, descriptors, *_ = socket.recv_fds(client, _LONGEST_REQUEST, 1)
        if not descriptors:
            client.close()
            return
        stage = request.split(b"\0")[1]
        idle = [worker for worker in self.workers if worker.client is None]
        # One that has run this stage has its libraries loaded, and its kernels.
        worker = max(idle, key=lambda worker: stage in worker.stages) if idle else self._fork()
        worker.client = client
        worker.stages.add(stage)
        self.selector.register(client, selectors.EVENT_READ, partial(self.dismiss, worker))
        socket.send_fds(worker.line, [request], descriptors)
        os.close(descriptors[0])

    def _fork(self) -> _Worker:
        _import_common()
        ours, theirs = socket.socketpair()
        if not (pid := os.fork()):
            try:
                signal.signal(signal.SIGTERM, signal.SIG_DFL)
                ours.close()
                _work(theirs)
            finally:
                os._exit(0)
        theirs.close()
        worker = _Worker(pid, ours)
        self.workers.append(worker)
        self.selector.register(ours, selectors.EVENT_READ, partial(self._hear_worker, worker))
        return worker

    def _hear_worker(self, worker: _Worker) -> None:
        """It sends its job's exit status, and then whether it can take another."""
        reply = worker.line.recv(2)
        client = self._release(worker)
        if reply[1:] != b"+":
            self.dismiss(worker)
        if client:
            _answer(client, reply[:1])

    def _release(self, worker: _Worker) -> socket.socket | None:
        client, worker.client = worker.client, None
        if client:
            self.selector.unregister(client)
        return client

    def dismiss(self, worker: _Worker) -> None:
        os.kill(worker.pid, signal.SIGKILL)
        os.waitpid(worker.pid, 0)
        self.workers.remove(worker)
        self.selector.unregister(worker.line)
        worker.line.close()
        if client := self._release(worker):
            client.close()


def _answer(client: socket.socket, status: bytes) -> None:
    with client:
        try:
            client.sendall(status or b"?")
        except ConnectionError:
            return  # the job was cancelled as it ended


@cache
def _import_common() -> None:
    """A third of their time would go to collecting objects that never die."""
    gc.disable()
    for name in _COMMON:
        import_module(name)
    gc.freeze()
    gc.set_threshold(200_000)
    gc.enable()


def _work(line: socket.socket) -> None:
    from ldp.study.job import holds_gpu, run_job

    while True:
        request, descriptors, *_ = socket.recv_fds(line, _LONGEST_REQUEST, 1)
        if not descriptors:
            return
        folder, _, plan, results, output, threads = map(os.fsdecode, request.split(b"\0"))
        for stream in (sys.stdout, sys.stderr):
            os.dup2(descriptors[0], stream.fileno())
        os.close(descriptors[0])
        try:
            os.chdir(folder)
            run_job(plan, results, output, int(threads))
            reply = b"0-" if holds_gpu() else b"0+"
        except Exception:
            traceback.print_exc()
            reply = b"1-"
        sys.stdout.flush()
        line.sendall(reply)


def _main(folder: str) -> None:
    os.chdir(folder)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the run decides what an interrupt ends
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    server = _Server()
    os.write(sys.stdout.fileno(), b".")
    try:
        server.serve()
    finally:
        for worker in list(server.workers):
            server.dismiss(worker)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)


if __name__ == "__main__":
    _main(sys.argv[1])
