"""Files from real machines, which the project does not ship."""

import os
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
SHARED = TOP.parent / "shared"
SAMPLES = Path(os.environ.get("USBETH_SAMPLES", SHARED / "samples"))


def require_samples(kind: str) -> None:
    """Skips the test without them, but in CI fails it where they should be."""
    if any((SAMPLES / kind).glob("*")):
        return
    if os.environ.get("CI") == "true" and SHARED.exists():
        raise AssertionError(f"no samples in {SAMPLES / kind}")
    raise unittest.SkipTest("no sample files; set USBETH_SAMPLES")
