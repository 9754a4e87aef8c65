"""Trains on two MPI ranks in two network namespaces, over TCP; kills one, and resumes.

    python3 tests/cli/network.py build/tools/heed/heed

It needs root, or else user namespaces. Its namespaces have no names, and end with their processes.
"""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

heed = str(Path(sys.argv[1]).resolve())
if len(sys.argv) == 2:
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    os.execvp("unshare", ["unshare", *as_root, "--net", "--uts", sys.executable, __file__, heed, "inside"])


def shell(*lines):
    subprocess.run(["sh", "-ec", "\n".join(lines)], check=True)


def received_bytes():
    return int(re.search(r"near: *(\d+)", Path("/proc/self/net/dev").read_text())[1])


def train(out, *flags, ranks=True):
    command = [heed, "train", "--demo", "--device=checked", "--threads=1", "--steps=100000", "--warmup=10"]
    command += [
        "--dropout=0.1",
        "--save-every=2",
        "--log-every=1",
        "--valid-every=5",
        "--keep=last",
        "--holdout=4",
        "--resume",
        "--out",
        out,
    ]
    mpirun = ["mpirun", "--allow-run-as-root", "--host", "10.0.0.1,10.0.0.2", "-np", "2", "--bind-to", "none"]
    mpirun += ["--mca", "plm_rsh_agent", str(Path("agent").resolve()), "--mca", "btl", "self,tcp"]
    mpirun += ["sh", "-c", 'echo $$ >pid$OMPI_COMM_WORLD_RANK; exec "$0" "$@"']
    return subprocess.Popen([*(mpirun if ranks else []), *command, *flags], stderr=subprocess.PIPE, text=True)


def finish(job):
    errors = job.communicate(timeout=120)[1]
    assert job.returncode == 0, errors
    return errors


def losses(out):
    return [json.loads(line)["loss"] for line in Path(out, "log.jsonl").read_text().splitlines()]


# The other host lives until its input closes, which is when this script ends.
other = subprocess.Popen(
    ["unshare", "--net", "--uts", "sh", "-c", "hostname far; echo; exec cat"],
    stdin=subprocess.PIPE,
    stdout=subprocess.PIPE,
)
other.stdout.readline()
there = f"nsenter --target {other.pid} --net --uts"
shell(
    "hostname near",
    f"ip link add near type veth peer name far netns {other.pid}",
    "ip address add 10.0.0.1/24 dev near; ip link set near up; ip link set lo up",
    f"{there} sh -ec 'ip address add 10.0.0.2/24 dev far; ip link set far up; ip link set lo up'",
)

with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    Path("agent").write_text(f'#!/bin/sh\nshift\nexec {there} sh -c "$*"\n')
    Path("agent").chmod(0o755)

    broken = train("broken")
    assert any("step 10 " in line for line in broken.stderr), "the job ended early"
    rank = int(Path("pid1").read_text())
    assert os.readlink(f"/proc/{rank}/ns/net") != os.readlink("/proc/self/ns/net"), "the ranks share a network"
    os.kill(rank, signal.SIGKILL)
    broken.communicate(timeout=120)
    assert broken.returncode != 0

    pause = f"--pause-at={len(losses('broken')) + 6}"
    assert "Resuming after step" in finish(train("broken", pause))
    before = received_bytes()
    parameters = int(re.search(r"(\d+) parameters", finish(train("whole", pause)))[1])
    steps, traffic = len(losses("whole")), received_bytes() - before
    assert traffic >= 4 * parameters * steps, "the gradients did not cross the link"
    states = [Path(out, "model.safetensors").read_bytes() for out in ("broken", "whole")]
    assert states[0] == states[1] and losses("broken") == losses("whole"), "the resumed run differs"

    finish(train("alone", pause, ranks=False))
    gap = max(abs(a - b) / b for a, b in zip(losses("whole"), losses("alone"), strict=True))
    assert gap < 1e-3, gap
    print(f"{steps} steps; {traffic / steps / parameters:.1f} bytes a parameter and step; losses within {gap:.0e}")
