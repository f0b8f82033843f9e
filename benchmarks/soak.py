"""100,000 calls, with edits and ever-new group names. Exits 1 unless memory stays flat."""

import sys
import tempfile
from pathlib import Path

from benchmarks.speed import loads
from benchmarks.speed.rig import print_heading, print_row, resident_mb
from tests.support.files import write
from tests.support.messages import encode_pod
from tests.support.server import Server

CALLS = 100_000
_CALLS_BETWEEN_EDITS = 500
_CALLS_BETWEEN_READINGS = 10_000
_MOST_GROWTH_MB = 10


def main() -> None:
    readings = []
    with tempfile.TemporaryDirectory() as folder:
        config = write(Path(folder, "config"), loads.FULL_POLICY)
        with Server("--config", config, "--journal", Path(folder, "journal")) as server:
            print_heading("Calls", "Revisions validated", "Resident")
            for call in range(1, CALLS + 1):
                groups = loads.group_ids(3, seed=call)
                pods = [encode_pod(loads.pending_pod(call, unique_labels=True))]
                assert server.best_options(loads.request(groups, pods)) == groups[:1]
                if call % _CALLS_BETWEEN_EDITS == 0:
                    pattern = f"(broken-{call}" if call % (4 * _CALLS_BETWEEN_EDITS) == 0 else f"gpu-{call}"
                    edit = f"    failover: {{for: {call}s}}\n    prices: [{{name: '{pattern}', hourly: 1}}]\n"
                    config.write_text(loads.FULL_POLICY + edit)
                if call % _CALLS_BETWEEN_READINGS == 0:
                    validated = server.metric("config_validations_total")
                    readings.append(resident_mb(server))
                    print_row([f"{call:,}", int(validated), f"{readings[-1]:.1f} MB"])
            assert server.metric("decisions_total", outcome="matched") == CALLS
    if (growth := readings[-1] - readings[1]) > _MOST_GROWTH_MB:
        sys.exit(f"memory grew by {growth:.0f} MB after the caches had filled")


if __name__ == "__main__":
    main()
