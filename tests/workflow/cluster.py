"""A one-node Slurm cluster for tests, with `cpu` and `gpu` partitions, in a network namespace of its own."""

import os
import shutil
import stat
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "unshare", "nsenter", "ip")


def unavailable():
    """Why no cluster can be started here, if none can."""
    if absent := [program for program in PROGRAMS if not shutil.which(program)]:
        return f"Slurm is not installed ({', '.join(absent)} missing)"
    if os.geteuid() or subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode:
        return "starting Slurm in a network namespace needs root"
    return ""


def wait_for(condition, what, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return found


class Cluster:
    """`prefix`, put before a command, runs it on the cluster's login node."""

    def __init__(self, folder, holder):
        self.prefix = ["nsenter", f"--net=/proc/{holder}/ns/net", "env", f"SLURM_CONF={folder}/slurm.conf"]

    def ask(self, *command):
        return subprocess.run([*self.prefix, *command], capture_output=True, text=True).stdout.strip()

    def jobs(self, states="all"):
        listing = self.ask("squeue", "--noheader", f"--states={states}", "--format=%i|%P|%T|%l|%k")
        return [
            dict(zip(("id", "partition", "state", "limit", "comment"), line.split("|", 4), strict=True))
            for line in listing.splitlines()
        ]


def _configure(folder):
    folder.chmod(0o755)
    (folder / "key").touch(0o600)
    (folder / "key").write_bytes(os.urandom(256))
    os.mknod(folder / "gpu0", stat.S_IFCHR | 0o666, Path(os.devnull).stat().st_rdev)
    (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu0\n")
    settings = {
        "ClusterName": "ldp",
        "SlurmctldHost": "localhost(127.0.0.1)",
        "AuthInfo": f"socket={folder}/munge",
        "StateSaveLocation": folder / "state",
        "SlurmdSpoolDir": folder / "spool",
        "SlurmctldPidFile": folder / "controller.pid",
        "SlurmdPidFile": folder / "node.pid",
        "ProctrackType": "proctrack/linuxproc",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_Core_Memory",
        "SlurmdParameters": "config_overrides",
        "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
        "MailProg": shutil.which("true"),
        "MinJobAge": 7200,
        "KillWait": 2,
        "GresTypes": "gpu",
        "NodeName": "only NodeAddr=127.0.0.1 NodeHostname=localhost CPUs=8 RealMemory=32000 Gres=gpu:1",
    }
    lines = [f"{key}={value}" for key, value in settings.items()]
    lines += ["PartitionName=cpu Nodes=only Default=YES", "PartitionName=gpu Nodes=only MaxTime=15"]
    (folder / "slurm.conf").write_text("\n".join([*lines, ""]))


@contextmanager
def running_cluster():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        log = stack.enter_context((folder / "daemons.log").open("w"))

        def daemon(*command, stdout=log):
            process = stack.enter_context(
                subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=log)
            )
            stack.callback(process.terminate)
            return process

        _configure(folder)
        # Name lookups find no IPv4 address on a host that has only 127.0.0.1, hence the second one.
        network = "ip link set lo up && ip address add 127.0.0.2/8 dev lo && echo up && exec sleep infinity"
        holder = daemon("unshare", "--net", "sh", "-c", network, stdout=subprocess.PIPE)
        assert holder.stdout.readline() == b"up\n"
        cluster = Cluster(folder, holder.pid)
        files = {"socket": "munge", "key-file": "key", "pid-file": "munge.pid", "seed-file": "seed"}
        daemon(*cluster.prefix, "munged", "--foreground", *(f"--{k}={folder / v}" for k, v in files.items()))
        wait_for((folder / "munge").exists, "munged", 30)
        daemon(*cluster.prefix, "slurmctld", "-D")
        daemon(*cluster.prefix, "slurmd", "-D", "-N", "only")
        wait_for(lambda: cluster.ask("sinfo", "--noheader", "--format=%T") == "idle", "the node", 60)
        try:
            yield cluster
        finally:
            cluster.ask("scancel", "--me")
            wait_for(lambda: not cluster.jobs("PENDING,RUNNING,COMPLETING"), "the jobs to end", 60)
