"""`usbeth bench` measures an adapter whose address is on another interface, or in a VRF."""

from pathlib import Path

from bed import NEAR_IPV4, NEAR_IPV6
from benching import bench
from routing import PortTest

OPTIONS = "--adapter eth0 --driver kernel --workload tcp-tx --no-trace"
ADDRESS = f"{NEAR_IPV4}/24"


class Stacks(PortTest):
    def measure(self, options: str = "") -> None:
        runs = bench(f"{OPTIONS} {options}", seconds=0.2)["runs"]
        self.assertEqual({run["status"] for run in runs}, {"ok"}, runs)

    def test_a_macvlan_has_the_address_and_keeps_its_mtu_through_a_sweep(self) -> None:
        self.set_up(
            f"""ip address del {ADDRESS} dev eth0
            ip link add other link eth0 up type macvlan; ip address add 10.7.0.1/24 dev other
            ip link add mine link eth0 up type macvlan; ip address add {ADDRESS} dev mine""",
            f"ip link del other; ip link del mine; ip address add {ADDRESS} dev eth0",
        )
        self.addCleanup(self.bed.far.ip, "neighbour flush all")
        self.measure("--set mtu=1400")
        for name in "other", "mine":
            self.assertEqual(Path("/sys/class/net", name, "mtu").read_text(), "1500\n")

    def test_the_adapter_is_in_a_vrf(self) -> None:
        self.set_up(
            "ip link add red up type vrf table 7; ip link set eth0 master red",
            f"ip link del red; ip address add {NEAR_IPV6}/64 dev eth0 nodad",
        )
        self.measure()
