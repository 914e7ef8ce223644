"""Which tests run on which bed. A plan is one boot of the lab, or one pair of namespaces."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    tests: tuple[str, ...]
    usbeth: tuple[str, ...] | None  # its options, or None for the kernel's driver


@dataclass(frozen=True)
class Plan:
    lab: tuple[str, ...] | None  # its options, or None for `usbeth --emulate`
    stages: tuple[Stage, ...]


def kernel(*tests: str) -> Stage:
    return Stage(tests, None)


def usbeth(*tests: str, options: str = "") -> Stage:
    return Stage(tests, tuple(options.split()))


def in_lab(options: str, *stages: Stage) -> Plan:
    return Plan(tuple(options.split()), stages)


TRAFFIC = "test_traffic.Traffic"
BULK = "test_traffic.Bulk"
FRAMES = "test_frames"
CARD = "test_card.Card"
JUMBO = "test_card.Jumbo"
VLAN = "test_card.Vlan"
SPEED = "test_link.Speed"
CABLE = "test_link.Cable"
SEGMENTS = "test_aggregation.Segments"
BACKLOG = "test_aggregation.Backlog"
COUNTERS = "test_aggregation.Counters"
LOSS = "test_stack.LossAndReordering"
TAKEOVER = ("test_takeover.Settings", "test_takeover.Usb", "test_takeover.Guards")
BENCH = (
    "test_bench.Counts",
    "test_bench_endings",
    "test_bench_settings",
    "test_bench_everyday",
    "test_bench_stacks",
    "test_bench.TwoWaysToOneServer",
)
# In this order, as udev renames the interface for good.
INSTALLED = ("test_installed.Service", "test_installed.PersistentTuning")
LEASES = ("test_installed.NetworkManager", "test_installed.Networkd")
USUAL_LEASE = f"{LEASES[0]}.test_the_lease_and_dns_last_through_a_takeover_and_a_bench_run"
IPV6_OFF = f"{LEASES[0]}.test_ipv6_returns_though_it_is_switched_off_during_the_hand_back"
LEASES_SAMPLE = (
    "test_leases.Dhclient.test_beside_avahi_it_needs_no_force",
    "test_leases.Networkd.test_a_file_that_matches_the_permanent_address",
)
# The first needs no NAT to have been tracked yet, and the last replugs the adapter.
PROGRAMS = (
    "test_refusals.Programs",
    "test_programs",
    "test_refusals.Settings",
    "test_owners_settings",
    "test_hand_back",
    "test_guard",
)
DRIVERS = tuple(
    f"test_bench_drivers.{name}"
    for name in (
        "Rtl8156",
        "Programs",
        "OtherStarts",
        "Leases",
        "LoweredUnderAManager",
        "PersistentTuning",
    )
)
VARIANTS = "test_variants.Variants"
THREE_CORES = "--cpus 3 --serial-cpus"  # for the interrupt, the NAPI thread and RPS
PORT = ("test_carried", "test_refusals.Losses", "test_refusals.AnotherName", "test_endings")
PORT_SAMPLE = (
    "test_carried.Kinds",
    "test_carried.Later.test_it_does_so_after_a_kill_too",
    "test_refusals.Losses.test_a_pppoe_session_on_a_vlan",
    "test_refusals.AnotherName.test_a_policy_rule",
    "test_endings.Endings",
)
TWO = "--chip ax88179 --timeout 1200"
UNKNOWN_CHIP = "test_takeover.UnknownChip"

# Linux caps ax88179_178a's MTU at 1500.
BEYOND_THE_KERNELS_DRIVER = {("ax88179", JUMBO)}

# What the kernel's driver passes vouches for the emulator, and for the test.
PLANS = {
    "linux-6.12": in_lab(
        "--kernel 6.12",
        kernel(TRAFFIC, FRAMES, CARD, JUMBO, SPEED),
        usbeth(TRAFFIC, FRAMES, CARD, JUMBO, VLAN, SPEED, CABLE, BACKLOG, COUNTERS, LOSS),
        kernel(TRAFFIC),
    ),
    "rtl8156": in_lab(
        "--kernel 6.12",
        kernel(TRAFFIC, SPEED, DRIVERS[0], "test_refusals.Rtl8156"),
        usbeth(TRAFFIC, FRAMES, JUMBO, SPEED),
    ),
    "makers": in_lab("", kernel("test_makers")),
    "linux-6.1": in_lab(
        "--kernel 6.1",
        kernel(TRAFFIC, "test_trace.Containers"),
        usbeth(TRAFFIC, SPEED, "test_trace.Containers"),
        kernel(TRAFFIC),
        usbeth(TRAFFIC, SEGMENTS, options="--no-tso"),
    ),
    "high-speed": in_lab(
        "--usb high --cpus 2 --serial-cpus",
        kernel(TRAFFIC),
        usbeth(TRAFFIC, FRAMES, SPEED, "test_controls.AwayFromTheInterrupt"),
        kernel("test_capture.Mirrored"),
        usbeth("test_controls.Chosen", options="--cpu 0 --rt-priority 7"),
        usbeth("test_controls.ChosenCores", options="--cpu 0,1"),
    ),
    "trace": in_lab(
        "", kernel("test_trace"), usbeth("test_trace.Agreement", "test_trace.Containers")
    ),
    "registers": in_lab("--log-registers", kernel("test_register_writes")),
    "bulk-6.12": in_lab("--kernel 6.12", usbeth(BULK)),
    "bulk-6.1": in_lab("--kernel 6.1", kernel(BULK), usbeth(BULK)),
    "board": in_lab("--board pi4", usbeth("test_traffic.Megabytes")),
    "bulk-board": in_lab("--board pi4", kernel(TRAFFIC), usbeth(TRAFFIC, BULK)),
    "takeover": in_lab("--chip ax88179", kernel(*TAKEOVER, "test_selftest.TwoPorts")),
    "port-sample": in_lab(TWO, kernel(*PORT_SAMPLE, "test_router")),
    "port-6.12": in_lab(f"{TWO} --kernel 6.12", kernel(*PORT, "test_refusals.Tcx", "test_router")),
    "port-6.1": in_lab(f"{TWO} --kernel 6.1", kernel(*PORT, "test_router")),
    "boot-6.12": in_lab(f"{TWO} --kernel 6.12", kernel("test_boot")),
    "boot-6.1": in_lab(f"{TWO} --kernel 6.1", kernel("test_boot")),
    "restore": in_lab("--chip ax88179 --timeout 300", kernel("test_restore")),
    "kills": in_lab(
        f"{THREE_CORES} --timeout 850", kernel("test_kills.Sample", "test_kills.Cures")
    ),
    "all-kills": in_lab(f"{THREE_CORES} --timeout 7200", kernel("test_kills.EveryStep")),
    "driver-kills": in_lab(
        f"{THREE_CORES} --timeout 14400",
        kernel("test_kills.BetweenDrivers", "test_kills.CtrlCBetweenDrivers"),
    ),
    "drivers-6.12": in_lab("--kernel 6.12 --timeout 1200", kernel(*DRIVERS)),
    "drivers-6.1": in_lab("--kernel 6.1 --timeout 1200", kernel(*DRIVERS)),
    "variants": in_lab("--chip ax88179", kernel(f"{VARIANTS}.test_those_on_sale")),
    "all-variants": in_lab("--chip ax88179", kernel(f"{VARIANTS}.test_each")),
    "bench": in_lab("--chip ax88179 --wire-rate 20", kernel(*BENCH)),
    "care": in_lab(
        "--usb high --cpus 2 --serial-cpus --kernel-option threadirqs",
        kernel("test_care.Doctor", "test_care.Tune", "test_care.Top", "test_selftest.InTheLab"),
        kernel("test_advice.Sample"),
    ),
    "advice": in_lab(
        "--disk --cpus 2 --serial-cpus --kernel-option threadirqs --timeout 1800",
        kernel("test_advice.Limits", "test_advice.Each"),
    ),
    "installed": in_lab("", kernel(*INSTALLED, USUAL_LEASE, IPV6_OFF)),
    "units": in_lab("", kernel("test_units")),
    "archive": in_lab("", kernel("test_archive.OnBusyBox", "test_archive.Persistence")),
    "archive-boot": in_lab("", kernel("test_archive.Tools", "test_archive_boot")),
    "board-packages": in_lab("--board pi4", kernel("test_archive.Deb", "test_archive.OnBusyBox")),
    "leases": in_lab("--timeout 2400", kernel(*LEASES, "test_leases")),
    "leases-sample": in_lab("", kernel(*LEASES_SAMPLE)),
    "programs": in_lab(TWO, kernel(*PROGRAMS)),
    "programs-6.1": in_lab(f"{TWO} --kernel 6.1", kernel(*PROGRAMS)),
    "stuck": in_lab("--chip ax88179", kernel("test_stuck.Log"), usbeth("test_stuck.Control")),
    "backpressure-6.12": in_lab("--kernel 6.12 --wire-rate 20", kernel("test_backpressure")),
    "backpressure-6.1": in_lab("--kernel 6.1 --wire-rate 20", kernel("test_backpressure")),
    "unknown-chip": in_lab("--variant rtl8153-unknown --log-registers", kernel(UNKNOWN_CHIP)),
    "faults": in_lab("--wire-rate 2", kernel("test_faults.Faults")),
    "soak": Plan(None, (usbeth("test_soak"),)),
    "threads": Plan(
        None,
        (
            usbeth(TRAFFIC, "test_soak", "test_capture.Generated"),
            kernel("test_faults.Faults.test_unplug_during_a_recovery"),
        ),
    ),
    "emulated-faults": Plan(None, (kernel("test_faults"),)),
    "emulated": Plan(
        None,
        (
            usbeth(
                TRAFFIC,
                BULK,
                FRAMES,
                CARD,
                JUMBO,
                SPEED,
                "test_link.Ethtool",
                BACKLOG,
                "test_stack.Firewall",
                "test_controls.Probes",
                "test_controls.Refusals",
                "test_bench.OfARunningDriver",
                "test_soak",
            ),
            usbeth(TRAFFIC, SEGMENTS, "test_stack.Firewall", options="--no-tso --udp-gro"),
            usbeth(TRAFFIC, FRAMES, SPEED, options="--usb high --link-speed 100"),
            usbeth(TRAFFIC, SPEED, options="--link-speed 10 --tx-frames 1"),
            usbeth(TRAFFIC, options="--busy-poll --no-io-uring --buffers staged"),
            usbeth("test_prometheus"),
            usbeth("test_capture.Generated", "test_care.TopOnATerminal", "test_selftest.InProcess"),
            kernel("test_link.DeletedTap"),
        ),
    ),
}
