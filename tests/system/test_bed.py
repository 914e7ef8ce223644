"""The helpers that the system tests rest on."""

import unittest

from bed import Usbeth


class Log(unittest.TestCase):
    def test_reading_it_while_it_grows_loses_nothing(self) -> None:
        count = 100_000
        # The shell stands in for a usbeth that logs without a pause.
        script = f"for n in $(seq {count}); do echo $n >&2; done"
        with Usbeth(prefix=("sh", "-c", script)) as writer:
            while writer.process.poll() is None:
                writer.log()
            whole = writer.log() == "".join(f"{n + 1}\n" for n in range(count))
            self.assertTrue(whole, "lines were overwritten")


if __name__ == "__main__":
    unittest.main()
