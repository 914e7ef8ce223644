"""How long the link is out at a takeover and a hand-back, on a router with very much state.

It runs in the x86 lab. Usage: large_setup.py measure (in the guest)
"""

import contextlib
import itertools
import json
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator

from bed import BUILD, FAR_IPV4, LabBed, Usbeth, wait_until
from board import require
from tables import heading, row

VLANS, ROUTES, NEIGHBOURS, CLASSES, BANNED = 200, 10_000, 5_000, 2_000, 50_000
STATE = """ip -o link | cut -d' ' -f1,2,4,5 | sort; ip -o -4 address | awk '{print $2, $4}' | sort
ip route | sed 's/ linkdown//; s/ *$//' | sort; ip neighbour show nud permanent | sort
tc class show dev eth0 | sort; tc filter show dev eth0; nft list ruleset"""


def hosts(network: str, count: int) -> list[str]:
    return [f"{network}.{number // 256}.{number % 256}" for number in range(count)]


def build(bed: LabBed) -> float:
    """Returns the seconds that ip and tc took."""
    ip = []
    for n in range(1, VLANS + 1):
        ip += [
            f"link add v{n} link eth0 up type vlan id {n}",
            f"address add 10.0.{n}.1/24 dev v{n}",
        ]
    ip += [f"route add {each} via {FAR_IPV4}" for each in hosts("100.64", ROUTES)]
    ip += [f"neigh add {x} lladdr 02:00:00:00:00:01 dev eth0" for x in hosts("100.65", NEIGHBOURS)]
    tc = ["qdisc add dev eth0 root handle 1: htb"]
    for number, host in enumerate(hosts("100.66", CLASSES), 1):
        tc += [
            f"class add dev eth0 parent 1: classid 1:{number:x} htb rate 10mbit quantum 1514",
            f"filter add dev eth0 protocol ip prio 1 u32 match ip dst {host} flowid 1:{number:x}",
        ]
    bed.near.run("modprobe", "--all", "8021q", "sch_htb", "cls_u32")
    began = time.monotonic()
    bed.near.ip(*ip)
    bed.near.run("tc", "-batch", "-", stdin="\n".join(tc) + "\n")
    seconds = time.monotonic() - began
    banned = (
        f"set banned {{ type ipv4_addr; elements = {{ {','.join(hosts('100.67', BANNED))} }}; }}"
    )
    chain = "chain in { type filter hook ingress device eth0 priority 0; ip saddr @banned drop; }"
    bed.near.run("nft", "-f", "-", stdin=f"table netdev guard {{\n{banned}\n{chain}\n}}")
    return seconds


@contextlib.contextmanager
def noting_outage(bed: LabBed, outages: list[float]) -> Iterator[None]:
    """Appends the longest time between two answers from the far end."""
    with bed.near.background("ping", "-D", "-i0.1", "-c3000", FAR_IPV4) as ping:
        time.sleep(1)
        yield
        bed.wait_for_ping(FAR_IPV4)
        time.sleep(1)
        assert ping.poll() is None, "ping has ended, and so missed the outage"
        ping.send_signal(signal.SIGINT)
        times = map(float, re.findall(r"\[([\d.]+)\] \d+ bytes from", ping.communicate()[0]))
    outages.append(max(later - earlier for earlier, later in itertools.pairwise(times)))


def measure() -> dict[str, object]:
    bed = LabBed("r8153")
    built, before = build(bed), bed.near.shell(STATE)
    outages: list[float] = []
    with contextlib.ExitStack() as running:
        with noting_outage(bed, outages):
            usbeth = running.enter_context(Usbeth("--firmware", "none", tap=None))
            wait_until("the takeover", lambda: "driving" in usbeth.log(), 180)
        during = bed.near.shell(STATE)
        with noting_outage(bed, outages):
            usbeth.process.terminate()
            usbeth.process.wait(180)
    same = before == during == bed.near.shell(STATE) and usbeth.process.returncode == 0
    return {"built": built, "outages": outages, "same": same}


def table() -> None:
    lab = str(BUILD / "usbeth-lab"), "run", "--chip=r8153", "--timeout=900", "--"
    command = *lab, sys.executable, "-B", __file__, "measure"
    found = json.loads(subprocess.check_output(command, stdin=subprocess.DEVNULL))
    built, (takeover, hand_back) = found["built"], found["outages"]
    heading("A large set-up", "Seconds")
    row("`ip` and `tc` build it", f"{built:.1f}")
    row("The link is out at the takeover", f"{takeover:.1f}")
    row("The link is out at the hand-back", f"{hand_back:.1f}")
    require(
        {
            "the state is the same during and after": found["same"],
            "each outage is at most 5 s and twice the building": max(takeover, hand_back)
            <= 5 + 2 * built,
        }
    )


if __name__ == "__main__":
    print(json.dumps(measure()))
