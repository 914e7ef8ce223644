"""The body of scripts/figures. Each section prints its own table."""

import subprocess
import sys

import board
import capture_cost
import everyday
import in_process
import large_setup
import late_acks
import micro
import mirror
import paths
import searching
import stacked
from namespaces import require_namespaces, unshare_command

# These run inside namespaces of their own.
NATIVE = {
    "footprint": in_process.footprint,
    "queue-delay": in_process.queue_delay,
    "line-rate": in_process.line_rate,
    "micro": micro.table,
}
# These boot the lab themselves.
LAB = {
    "headline": board.headline,
    "everyday": everyday.table,
    "everyday-fixed-timer": everyday.fixed_timer,
    "everyday-750": everyday.slow_clock,
    "everyday-repeatability": everyday.repeatability,
    "stacked": stacked.table,
    "mirror": mirror.table,
    "heap": board.heap,
    "rtl8153b": board.rtl8153b,
    "rtl8156": board.rtl8156,
    "receive-timer": board.receive_timer,
    "other-traffic": board.other_traffic,
    "smaller-boards": board.smaller_boards,
    "routing": paths.routing,
    "bad-paths": paths.bad_paths,
    "late-acks": late_acks.table,
    "large-setup": large_setup.table,
    "published": board.published,
    "findings": board.findings,
    "small-frames": board.small_frames,
    "repeatability": board.repeatability,
    "neighbour": board.neighbour,
    "search": searching.table,
    "capture-cost": capture_cost.table,
}


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["--inside"]:
        NATIVE[arguments[1]]()
        return 0
    sections = [*LAB, *NATIVE]
    if not set(arguments) <= set(sections):
        print(f"choose sections from: {' '.join(sections)}", file=sys.stderr)
        return 2
    require_namespaces()
    for section in arguments or sections:
        print(f"\n## {section}\n", flush=True)
        if section in LAB:
            LAB[section]()
        else:
            command = [*unshare_command(), sys.executable, "-B", __file__, "--inside", section]
            subprocess.run(command, check=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
