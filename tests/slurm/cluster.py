"""A real Slurm of one test's own, and the commands that a user would give it."""

import os
import shutil
import subprocess
import time
from pathlib import Path

from harness import PATIENCE, PROGRAM, children_of

ISOLATED = ["unshare", "--net", "--uts", "--ipc", "--pid", "--mount-proc", "--fork", "--kill-child"]
ENDED = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL")


def obstacle():
    """Why there can be no cluster here, or None."""
    if os.geteuid() != 0:
        return "Slurm's daemons need root"
    for name in ("slurmctld", "slurmd", "sbatch", "munged", "ip"):
        if not shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin"):
            return f"{name} is not installed"
    return subprocess.run([*ISOLATED, "true"], capture_output=True, text=True).stderr or None


class Cluster:
    """While it lasts, `stoker` runs on its login node. It ends with this process, at the latest."""

    def __init__(self, folder, stoker):
        self.folder, self.stoker = folder, stoker
        foreign = ("SLURM", "SBATCH_", "SRUN_", "SQUEUE_", "SINFO_", "SCANCEL_", "SCONTROL_")
        stoker.environment = {
            name: value
            for name, value in stoker.environment.items()
            if not name.startswith(foreign)
        }
        stoker.environment |= {
            "PATH": f"{Path(PROGRAM).parent}:{os.environ['PATH']}",
            "SLURM_CONF": str(folder / "slurm.conf"),
            "OMPI_MCA_btl_tcp_if_include": "lo",  # the only network between the nodes
        }
        self.keeper = subprocess.Popen(
            [*ISOLATED, Path(__file__).with_name("cluster.sh"), folder],
            env=stoker.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def log_in(self):
        assert self.keeper.stdout.readline() == b"started\n"
        [first] = children_of(self.keeper.pid)
        self.stoker.wrapper = ["nsenter", "--all", f"--target={first}"]
        self.stoker.wrapper += ["env", f"--chdir={self.stoker.folder}"]
        self.wait_until(lambda: self("sinfo", "--noheader", "--format=%T") == "idle", "the nodes")

    def end(self):
        """pytest shows what this prints if the test has failed."""
        self.keeper.stdin.close()
        self.keeper.wait(PATIENCE)
        for log in [*self.folder.glob("controller.log"), *self.stoker.folder.rglob("*.out")]:
            print(f"--- {log}", *log.read_text().splitlines()[-30:], sep="\n")

    def __call__(self, *words):
        done = subprocess.run(
            [*self.stoker.wrapper, *map(str, words)],
            env=self.stoker.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def submit(self, *words):
        return self("sbatch", "--parsable", *words)

    def fact(self, job, field):
        """One of squeue's fields, for each task of an array or for the one job."""
        words = ("--noheader", "--array", "--states=all", f"--jobs={job}", f"--Format={field}:200")
        return self("squeue", *words).split()

    def requeues(self, job):
        return sum(map(int, self.fact(job, "RestartCnt")))

    def wait_until(self, condition, what):
        """The harness's own would ask the controller a hundred times a second."""
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, f"still waiting for {what}"
            time.sleep(0.3)
        return result

    def wait(self, job):
        """The states in which its tasks end. A job that is requeued passes through none of them."""
        self.wait_until(lambda: set(self.fact(job, "State")) <= set(ENDED), f"job {job} to end")
        return sorted(self.fact(job, "State"))

    def preempt(self, grace=0):
        """An urgent job takes every node, for a moment."""
        self("scontrol", "update", "PartitionName=usual", f"GraceTime={grace}")
        self.submit("--partition=urgent", "--nodes=2", "--exclusive", "--wrap=true")
