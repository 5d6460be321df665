"""A private one-node SLURM cluster on loopback."""

import contextlib
import getpass
import os
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.helpers import need, unavailable, wait_for


def _free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def _hostname_is_loopback():
    lines = (line.partition("#")[0].split() for line in Path("/etc/hosts").read_text().splitlines())
    addresses = {words[0] for words in lines if socket.gethostname() in words[1:] and ":" not in words[0]}
    return bool(addresses) and all(address.startswith("127.") for address in addresses)


def _configuration(folder):
    host, address = socket.gethostname().partition(".")[0], socket.gethostbyname(socket.gethostname())
    controller_port, node_port = _free_ports(2)
    settings = {
        "ClusterName": "tests",
        "SlurmctldHost": f"{host}({address})",
        "SlurmctldPort": controller_port,
        "SlurmdPort": node_port,
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",  # listen on the host name's address alone
        "SlurmUser": getpass.getuser(),
        "SlurmdUser": getpass.getuser(),
        "AuthInfo": f"socket={folder}/munge,cred_expire=10",  # a requeued job waits for as long
        "StateSaveLocation": folder,
        "SlurmdSpoolDir": folder,
        "SlurmctldPidFile": folder / "controller.pid",
        "SlurmdPidFile": folder / "node.pid",
        "ProctrackType": "proctrack/linuxproc",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU",
        "SchedulerParameters": "sched_interval=1,batch_sched_delay=0",
        "SlurmdParameters": "config_overrides",
        "MailProg": "/bin/true",
        "NodeName": f"{host} NodeAddr={address} CPUs=4",
        "PartitionName": "all Nodes=ALL Default=YES",
    }
    return "".join(f"{key}={value}\n" for key, value in settings.items())


@contextlib.contextmanager
def cluster():
    """Yields the environment for SLURM's clients, which without it would look for a cluster on the network."""
    munged, slurmctld, slurmd, _ = map(need, ("munged", "slurmctld", "slurmd", "sbatch"))
    if not _hostname_is_loopback():
        unavailable("SLURM would listen beyond loopback: give the host name a 127.x address in /etc/hosts")
    with tempfile.TemporaryDirectory(prefix="slurm") as name, contextlib.ExitStack() as stack:
        folder, daemons = Path(name), []
        folder.chmod(0o755)  # munge insists
        (folder / "slurm.conf").write_text(_configuration(folder))
        (folder / "key").write_bytes(os.urandom(128))
        (folder / "key").chmod(0o600)
        environment = os.environ | {"SLURM_CONF": str(folder / "slurm.conf")}
        log = stack.enter_context((folder / "log").open("w"))

        def ask(*command):
            with contextlib.suppress(subprocess.TimeoutExpired):
                return subprocess.run(
                    command, env=environment, capture_output=True, text=True, timeout=3
                ).stdout.strip()

        def start(command, ready):
            daemons.append(stack.enter_context(subprocess.Popen(command, env=environment, stdout=log, stderr=log)))
            stack.callback(daemons[-1].terminate)
            wait_for(lambda: any(daemon.poll() is not None for daemon in daemons) or ready(), 30)
            assert all(daemon.poll() is None for daemon in daemons), (folder / "log").read_text()

        files = [
            f"--socket={folder}/munge",
            f"--key-file={folder}/key",
            f"--pid-file={folder}/pid",
            f"--seed-file={folder}/seed",
        ]
        start([munged, "--foreground", "--origin=127.0.0.1", *files], (folder / "munge").exists)
        start([slurmctld, "-D", "-c", "-i"], lambda: ask("sinfo", "-h"))
        start([slurmd, "-D"], lambda: ask("sinfo", "-h", "-o", "%t") == "idle")
        try:
            yield environment
        finally:
            ask("scancel", "--partition=all")
            wait_for(lambda: not ask("squeue", "-h"), 45)
