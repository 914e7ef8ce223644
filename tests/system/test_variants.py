"""Linux's own drivers vouch for each variant of the emulators; then usbeth takes its turn.

One boot covers them all: each of the lab's two adapters is replugged as one variant after another.
"""

import contextlib
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import patch_files
import traffic
from bed import BUILD, PATIENCE, Bed, BedTest, Machine, Usbeth, wait_until
from test_selftest import selftest


@dataclass(frozen=True)
class Case:
    variants: str  # the silicon first
    usb_id: str
    driver: str
    mode: str = "vendor"
    patch: str | None = None  # the firmware file that the driver asks for
    speed: int = 1000
    defeats_the_kernel: bool = False
    refused_as: str | None = None  # the name of a chip that usbeth leaves alone
    options: str = ""  # usbeth's
    selftest_skips: str = ""  # what the chip cannot do, or usbeth does not ask of it


REALTEK = (
    Case("rtl8153a-1 rtl8153-rebadged", "2357:0601", "r8152"),
    Case("rtl8153a-2", "0bda:8153", "r8152", patch="rtl8153a-2"),
    Case("rtl8153a-3", "0bda:8153", "r8152", patch="rtl8153a-3"),
    Case(
        "rtl8153a rtl8153-tb16",
        "0bda:8153",
        "r8152",
        patch="rtl8153a-4",
        selftest_skips="tx-aggregation rx-aggregation",
    ),
    Case("rtl8153b-1", "0bda:8153", "r8152", options="--speed 100 --eee"),
    Case("rtl8153b", "0bda:8153", "r8152", patch="rtl8153b-2"),
    Case("rtl8153c", "0bda:8153", "r8152", patch="rtl8153c-1"),
    Case("rtl8152", "0bda:8152", "r8152", speed=100, refused_as="RTL8152B"),
    Case("rtl8156", "0bda:8156", "r8152", patch="rtl8156b-2", speed=2500),
    Case("rtl8156a", "0bda:8156", "r8152", patch="rtl8156a-2", speed=2500),
    Case("rtl8156", "0bda:8156", "cdc_ncm", "cdc-ncm", speed=2500, options="--firmware none"),
    Case("rtl8156b-1 rtl8153-rebadged", "2357:0601", "r8152", speed=2500, options="--chip r8156"),
    Case("rtl8156a-1", "0bda:8156", "r8152", speed=2500),
    Case("rtl8153d", "0bda:8153", "r8152", patch="rtl8156b-2"),
    Case("rtl8157", "0bda:8157", "cdc_ncm", "cdc-ncm", speed=2500, refused_as="RTL8157"),
)
ASIX = (
    Case("ax88179 ax88179-rebadged ax88179-tx-stall", "2001:4a00", "ax88179_178a"),
    Case("ax88178a", "0b95:178a", "ax88179_178a", options="--mac 02:00:00:00:00:42"),
    Case("ax88179a", "0b95:1790", "cdc_ncm", "cdc-ncm", selftest_skips="tx-checksum tso"),
    Case(
        "ax88179a",
        "0b95:1790",
        "ax88179_178a",
        "legacy",
        options="--legacy-mode",
        selftest_skips="tx-aggregation",
    ),
    Case("ax88772d", "0b95:1790", "cdc_ncm", "cdc-ncm", speed=100, refused_as="AX88772D/E"),
    Case("ax88279", "0b95:1790", "cdc_ncm", "cdc-ncm", refused_as="AX88279"),
    Case(
        "ax88179b ax88179-stuck-link",
        "0b95:1790",
        "ax88179_178a",
        "legacy",
        defeats_the_kernel=True,
        selftest_skips="tx-checksum tso",
    ),
)


class Slot:
    """One of the lab's USB ports, with its cable."""

    def __init__(self, number: int) -> None:
        self.name = f"eth{number}"  # to the lab's commands
        self.port = number + 1
        self.far = f"far{number or ''}"
        self.near_address, self.far_address = (f"198.{18 + number}.0.{host}" for host in (1, 2))
        self.near = Machine()

    def emulator(self) -> Any:
        return json.loads(self.near.run("lab-emulator"))[self.name]

    def interface(self) -> Path:
        """In sysfs. Raises FileNotFoundError while no driver of the kernel's has the adapter."""
        for path in Path("/sys/bus/usb/devices").glob(f"[12]-{self.port}:*/net/*"):
            return path
        raise FileNotFoundError(f"{self.name} has no interface")

    def usb_port(self) -> str:
        return self.interface().resolve().parents[2].name

    def driver(self) -> str:
        return (self.interface() / "device/driver").resolve().name

    def _index(self) -> str | None:
        with contextlib.suppress(OSError):
            return (self.interface() / "ifindex").read_text()
        return None

    def _wait_for_another(self, index: str | None) -> None:
        wait_until("a driver to bind", lambda: self._index() not in (index, None))

    def replug(self, case: Case) -> None:
        """Leaves the adapter on the case's driver, up and with its address."""
        before = self._index()
        self.near.run("lab-replug", self.name, *case.variants.split())
        self._wait_for_another(before)
        if self.driver() != case.driver:  # Linux itself has chosen another configuration
            before = self._index()
            configuration = self.interface().resolve().parents[2] / "bConfigurationValue"
            configuration.write_text("2" if case.driver == "cdc_ncm" else "1")
            self._wait_for_another(before)
        # The other slot's next adapter must not take its name while usbeth has this one.
        name = f"slot{self.port}"
        self.near.ip(
            f"link set {self.interface().name} name {name}",
            f"link set {name} up",
            f"address add {self.near_address}/24 dev {name}",
        )

    def pings(self, seconds: float = PATIENCE) -> bool:
        return self.near.pings(self.far_address, "-i0.2", f"-w{seconds:g}")

    def exchange_streams(self) -> None:
        bed = Bed(chip="", far=Machine(self.far), interface=self.name)
        traffic.exchange_streams(bed, self.far_address, 1_000_000)


class Variants(BedTest):
    def check_traffic(self, slot: Slot) -> None:
        wait_until("a ping's answer", lambda: slot.pings(2))
        slot.exchange_streams()

    def check_on_the_kernels_driver(self, slot: Slot, case: Case) -> None:
        self.assertEqual(slot.driver(), case.driver)
        if case.defeats_the_kernel:
            wait_until("the chip's link", lambda: slot.emulator()["link_speed"])
            self.assertFalse(slot.pings(2))
            self.assertEqual((slot.interface() / "carrier").read_text(), "0\n")
        else:
            self.check_traffic(slot)
            self.assertEqual(int((slot.interface() / "speed").read_text()), case.speed)
        state = slot.emulator()
        self.assertEqual(
            [state[key] for key in ("variant", "id", "mode", "link_speed", "violations")],
            [case.variants.split()[0], case.usb_id, case.mode, case.speed, []],
        )
        self.assertEqual(state["counters"]["faults.injected"], 0)
        self.assertEqual(state["patch"], patch_files.make(case.patch).report if case.patch else {})

    def check_refusal(self, slot: Slot, name: str) -> None:
        port, before = slot.usb_port(), slot.interface()
        listing = json.loads(slot.near.run(str(BUILD / "usbeth"), "list", "--json"))["adapters"]
        (listed,) = (adapter for adapter in listing if adapter["port"] == port)
        self.assertEqual((listed["name"], listed["supported"]), (name, False))
        self.assertIn(f"not supported: {name}", self.refusal(slot))
        self.assertEqual(slot.interface(), before)

    def refusal(self, slot: Slot, *options: str) -> str:
        with Usbeth("--port", slot.usb_port(), *options, tap=f"tap{slot.port}") as usbeth:
            self.assertEqual(usbeth.process.wait(PATIENCE), 1)
            return usbeth.log()

    def leave_the_patch_to_usbeth(self, slot: Slot, case: Case, name: str) -> None:
        """A patch lasts until the power goes, so the kernel must not find the file this time."""
        path = patch_files.path_of(name)
        path.unlink()
        slot.replug(case)
        if name == "rtl8153a-4":
            path.write_bytes(patch_files.make(name).content[:-1])
            self.assertIn("SHA-256 does not match", self.refusal(slot))
            path.unlink()
        self.assertEqual(slot.emulator()["patch"], {})
        patch_files.install(name, packed=True)

    def check_on_usbeth(self, slot: Slot, case: Case) -> None:
        kernels_patch = slot.emulator()["patch"]
        if case.patch:
            self.leave_the_patch_to_usbeth(slot, case, case.patch)
        options = case.options.split()
        with Usbeth("--port", slot.usb_port(), *options, tap=f"tap{slot.port}") as usbeth:

            def has_carrier() -> bool:
                usbeth.check_running()
                return "link up" in usbeth.log()

            wait_until("usbeth's carrier", has_carrier)
            if "--mac" in options:
                address = Path(f"/sys/class/net/tap{slot.port}/address").read_text()
                self.assertEqual(address.strip(), options[-1])
            self.check_traffic(slot)
            stats, state = usbeth.stats(), slot.emulator()
            self.assertEqual(usbeth.stop(), 0, usbeth.log())
            self.assertNotIn("warning", usbeth.log())
        asix_a = "legacy" if "--legacy-mode" in options else "native"
        is_asix_a = case.variants.startswith("ax") and case.mode != "vendor"
        self.assertEqual(state["mode"], asix_a if is_asix_a else "vendor")
        self.assertEqual(state["link_speed"], 100 if "--speed" in options else case.speed)
        self.assertEqual(state["patch"], kernels_patch)
        self.assertEqual(stats["adapter"]["firmware"], case.patch and f"{case.patch} test")
        self.assertEqual(stats["recoveries"], 0)

        others = selftest("--port", slot.usb_port(), "--far", slot.far, *options)
        skipped = {name: item["detail"] for name, item in others.items()}
        self.assertEqual(list(skipped), case.selftest_skips.split(), skipped)

        self.assertEqual(slot.driver(), case.driver)
        if not case.defeats_the_kernel:
            wait_until("a ping's answer after the hand-back", lambda: slot.pings(2))
        state = slot.emulator()
        self.assertEqual((state["mode"], state["violations"]), (case.mode, []))

    def take_turns(self, number: int, cases: tuple[Case, ...]) -> list[str]:
        """Returns the failures."""
        slot, failed = Slot(number), []
        for case in cases:
            started = handed_over = time.monotonic()
            try:
                if case.patch:
                    patch_files.install(case.patch)
                slot.replug(case)
                self.check_on_the_kernels_driver(slot, case)
                handed_over = time.monotonic()
                if case.refused_as:
                    self.check_refusal(slot, case.refused_as)
                else:
                    self.check_on_usbeth(slot, case)
            except AssertionError as error:
                failed.append(f"{case.variants} on {case.driver}: {error}")
            if case.patch:  # another case may share the file, and expect none
                for path in patch_files.path_of(case.patch).parent.iterdir():
                    path.unlink()
            took = f"{handed_over - started:4.1f} + {time.monotonic() - handed_over:4.1f} s"
            print(f"  {took}  {case.variants} on {case.driver}, then usbeth", file=sys.stderr)
        return failed

    def test_each(self) -> None:
        self.check(REALTEK, ASIX)

    def test_those_on_sale(self) -> None:
        on_sale = "rtl8153b", "rtl8156", "rtl8156a", "rtl8157"
        self.check(
            tuple(case for case in REALTEK if case.variants in on_sale),
            tuple(case for case in ASIX if (case.variants, case.mode) == ("ax88179a", "cdc-ncm")),
        )

    def check(self, realtek: tuple[Case, ...], asix: tuple[Case, ...]) -> None:
        with ThreadPoolExecutor() as pool:
            failed = [
                f for some in pool.map(self.take_turns, (0, 1), (realtek, asix)) for f in some
            ]
        self.assertFalse(failed, "\n".join(["", *failed]))
