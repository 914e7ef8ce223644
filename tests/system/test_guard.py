"""On an uplink, usbeth does without an offload that the chip gets wrong."""

import traffic
from bed import FAR_IPV4, FAR_IPV6, NEAR_IPV4, NEAR_IPV6, wait_until
from routing import ADAPTER, PortTest

FAULTS = {
    "broken-tx-checksum": "--no-checksum-offload",
    "broken-tso": "--no-tso",
    "broken-aggregation": "--tx-frames 1",
}


class Offloads(PortTest):
    """It leaves a sound RTL8153A as eth0."""

    def replug(self, *variants: str) -> None:
        index = self.bed.link("eth0")["ifindex"]
        self.bed.near.run("lab-replug", "eth0", *variants)
        wait_until(
            "the new interface", lambda: self.bed.link("eth0").get("ifindex", index) != index
        )
        self.bed.near.ip(
            "link set eth0 up",
            f"address add {NEAR_IPV4}/24 dev eth0",
            f"address add {NEAR_IPV6}/64 dev eth0 nodad",
        )

    def check(self, silicon: str, gateway: str) -> None:
        self.addCleanup(self.replug, "rtl8153a")
        for fault, option in FAULTS.items():
            self.replug(silicon, fault)
            self.bed.near.ip(f"route add default via {gateway}")
            with self.taken(*ADAPTER, "--uplink", tap=None) as usbeth:
                usbeth.wait_for("the uplink works both ways")
                (warning,) = (line for line in usbeth.log().splitlines() if "warning" in line)
                self.assertIn(f"driving as with {option}", warning)
                traffic.exchange_streams(self.bed, gateway, 200_000)

    def test_each_fault_of_an_ax88179_over_ipv4(self) -> None:
        self.check("ax88179", FAR_IPV4)

    def test_each_fault_of_an_rtl8153_over_ipv6(self) -> None:
        self.check("rtl8153a", FAR_IPV6)

    def test_a_gateway_that_ignores_tcp_proves_nothing(self) -> None:
        self.change(f"route add default via {FAR_IPV4}", "route del default")
        self.bed.far.ip("rule add ipproto tcp blackhole")
        self.addCleanup(self.bed.far.ip, "rule del ipproto tcp blackhole")
        with self.standing_in("--uplink") as usbeth:
            usbeth.wait_for("ignores the probes that would try the chip's checksums")
            self.assertNotIn("works both ways", usbeth.log())
            self.assertIs(usbeth.stats()["settings"]["checksum_offload"], True)
