"""usbeth leaves every register as the kernel's driver does, but for the differences listed here.

Both drivers are followed from their start to a gigabit link. The list fails the test in both
directions: a difference that it lacks, and an entry that is no difference any more.
"""

from pathlib import Path

from bed import TAP, BedTest, Usbeth, wait_until

Register = tuple[str, int]


def reasons(*entries: tuple[str, str]) -> dict[Register, str]:
    """Each entry is a reason, and registers written as "pla:e813"."""
    return {
        (space, int(address, 16)): reason
        for reason, registers in entries
        for space, address in (register.split(":") for register in registers.split())
    }


DIFFERENCES: dict[str, dict[Register, str]] = {
    "ax88179": reasons(
        ("LEDs keep their power-on pattern", "mac:73 phy:1a phy:1c phy:1e"),
        ("the EEPROM is only read for the LED pattern", "mac:7 mac:a"),
        ("all multicast is accepted, as a TAP does not report its groups", "mac:b mac:16"),
        ("wake-on-LAN is off", "mac:24"),
        ("larger aggregates", "mac:2e"),
        ("the MMD port: Linux's last use of it is a read, after the same EEE write", "phy:e"),
        ("the PHY's watchdog is stopped, as in ASIX's driver", "request:91"),
        ("U1 and U2 are turned off in the chip, as usbfs cannot opt out of them", "usb:310"),
    ),
    "r8153": reasons(
        ("Linux skips writing an advertisement that is already right", "phy:a412"),
        ("the PHY does not sleep without a link", "phy:a430"),
        ("EEE and the 10 Mbit/s energy saving are off", "phy:a432 phy:a5d0 pla:e040 pla:e080"),
        ("all multicast is accepted, as a TAP does not report its groups", "pla:cd00 pla:cd04"),
        (
            "wake-on-LAN and wake on link change are left alone",
            "pla:c0b6 pla:d38a pla:d38c pla:d398 pla:e007 pla:e820 pla:e822 pla:e90a",
        ),
        ("bit 0 is left by Linux's shutdown, and neither driver clears it", "pla:e84f"),
        ("VLAN tags stay in the frame, where a TAP wants them", "pla:e854"),
        ("the receive timer starts short, and follows the load", "usb:d42c"),
        ("USB link power states stay off", "usb:b426 usb:b460 usb:d490 usb:d494"),
    ),
}


def show(values: dict[Register, int], register: Register) -> str:
    return f"{values[register]:#x}" if register in values else "unwritten"


class RegisterWrites(BedTest):
    def last_values(self, skip: int) -> tuple[dict[Register, int], int]:
        """The last value written to each register after the first `skip` writes, and the total."""
        writes = self.lab.emulator()["register_writes"]
        return {(w["space"], w["address"]): w["value"] for w in writes[skip:]}, len(writes)

    def test_differences_from_the_kernels_driver_are_the_listed_ones(self) -> None:
        kernel, _ = self.last_values(0)
        # Unbound first, so that the kernel's shutdown is not taken for usbeth's bring-up.
        interface = Path("/sys/class/net/eth0/device").resolve()
        (interface / "driver/unbind").write_text(interface.name)
        _, before = self.last_values(0)
        with Usbeth() as usbeth:
            wait_until("carrier", lambda: self.bed.has_carrier(TAP))
            ours, _ = self.last_values(before)
            usbeth.check_running()

        found = {
            register: f"{register[0]}:{register[1]:x} "
            f"{show(kernel, register)} {show(ours, register)}"
            for register in sorted(kernel.keys() | ours.keys())
            if kernel.get(register) != ours.get(register)
        }
        listed = DIFFERENCES[self.bed.chip]
        self.assertEqual([found[r] for r in found if r not in listed], [], "Linux, then usbeth")
        self.assertEqual([r for r in listed if r not in found], [], "these are the same now")
