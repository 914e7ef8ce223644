"""TCP through a VLAN and through WireGuard, on the board. The far end's kernel may have neither, so
programs stand in for them there.

Usage, in the guest: stacked.py CHIP
"""

import contextlib
import json
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import peer
import traffic
from bed import BUILD, FAR_IPV4, NEAR_IPV4, LabBed, Machine, wait_until
from board import DRIVERS
from paths import iperf3
from tables import CHIPS, heading, row

FAR = {"VLAN": "10.7.0.2", "WireGuard": "10.8.0.2"}
# The private and public keys of RFC 7748's example.
NEAR_KEYS = (
    "dwdtCnMYpX08FsFyUbJmRd9ML4frwJkqsXf7pR25LCo=",
    "hSDwCYkwp1R0i33ctD73Wg2/Og0mOBr066SpjqqbTmo=",
)
FAR_KEYS = (
    "XasIfmJKikt54X+Lg4AO5m87sSkmGLb9HC+LJ/+I4Os=",
    "3p7bfXt9wbTTW2HC7OQ1Nz+DQ8hbeGdNrfx+FG+IK08=",
)
NEAR_TOOLS, FAR_TOOLS = BUILD / "wireguard-arm64/usr/bin", BUILD / "wireguard/usr/bin"


def configure_wireguard(machine: Machine, wg_set: str, key: str, other: str, endpoint: str) -> None:
    settings = f"listen-port 51820 private-key /dev/stdin peer {other} endpoint {endpoint}:51820"
    machine.shell(f"echo {key} | {wg_set} {settings} allowed-ips 0.0.0.0/0")


@contextlib.contextmanager
def stacked_interfaces(bed: LabBed) -> Iterator[None]:
    # All far ends share the folder of wireguard-go's sockets, so each boot needs its own name.
    tunnel = f"wg-{bed.chip}"
    near_wg, far_wg = NEAR_TOOLS / "wg", str(FAR_TOOLS / "wg")
    with (
        traffic.far_service(bed, peer.serve_vlan, "vlan7", 7),
        bed.far.background(str(FAR_TOOLS / "wireguard-go"), "--foreground", tunnel),
    ):
        wait_until("wireguard-go", lambda: bed.far.attempt(far_wg, "show", tunnel).returncode == 0)
        bed.near.ip("link add link eth0 name vlan7 type vlan id 7")
        bed.near.ip(f"link add {tunnel} type wireguard")
        configure_wireguard(
            bed.near, f"{near_wg} set {tunnel}", NEAR_KEYS[0], FAR_KEYS[1], FAR_IPV4
        )
        configure_wireguard(bed.far, f"{far_wg} set {tunnel}", FAR_KEYS[0], NEAR_KEYS[1], NEAR_IPV4)
        for machine, host in (bed.near, 1), (bed.far, 2):
            for name, network in ("vlan7", "10.7.0"), (tunnel, "10.8.0"):
                machine.ip(f"link set {name} up", f"address add {network}.{host}/24 dev {name}")
        yield


@contextlib.contextmanager
def under(driver: str, bed: LabBed) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if driver == "kernel-tuned":
            bed.near.run(str(BUILD / "usbeth"), "tune")
            stack.callback(bed.near.run, str(BUILD / "usbeth"), "restore")
        if driver == "usbeth":
            stack.enter_context(bed.driven_by_usbeth())
        for address in FAR.values():
            bed.wait_for_ping(address)
        yield


def measure(chip: str) -> dict[str, list[float]]:
    """For each row, the rate under each driver."""
    bed = LabBed(chip)
    rates: dict[str, list[float]] = {}
    with stacked_interfaces(bed):
        for driver in DRIVERS:
            with under(driver, bed):
                for path, address in FAR.items():
                    for way, option in ("TX", "--zerocopy"), ("RX", "--reverse --port=5202"):
                        options = f"-c {address} -P 4 -t 1 --affinity=3 {option}"
                        rates.setdefault(f"{path} {way}", []).extend(iperf3(bed.near, options))
    return rates


def table() -> None:
    def boot(chip: str) -> bytes:
        lab = str(BUILD / "usbeth-lab"), "run", "--board=pi4", f"--chip={chip}", "--timeout=3600"
        script = sys.executable, "-B", __file__, chip
        return subprocess.check_output([*lab, "--", *script], stdin=subprocess.DEVNULL)

    heading("Mbit/s", *DRIVERS.values(), "Ratio")
    with ThreadPoolExecutor() as pool:
        for name, output in zip(CHIPS.values(), pool.map(boot, CHIPS), strict=True):
            for title, rates in json.loads(output).items():
                ratio = rates[-1] / max(rates[:-1])
                row(f"{name}, {title}", *(f"{rate:.0f}" for rate in rates), f"{ratio:.2f}")


if __name__ == "__main__":
    Machine().run("lab-board", "full")
    print(json.dumps(measure(sys.argv[1])))
