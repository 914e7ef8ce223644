"""Runs usbeth as a command."""

import re
import subprocess
from pathlib import Path

from bed import BUILD


def usbeth(*words: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([BUILD / "usbeth", *words], capture_output=True, text=True, timeout=60)


def command_names() -> list[str]:
    listing = usbeth("--help").stdout.partition("\nCommands")[2].partition("\n\n")[0]
    return re.findall(r"^  (\w+)", listing, re.MULTILINE)
