"""How many healthy services the guard stops, and how many sick ones it passes."""

import sys

from lab import guard_setups, video
from lab.host import Host


def count_mistakes():
    mistakes = 0
    with Host(video.IMAGE, systemd=True) as host:
        guard_setups.prepare(host)
        guard_setups.guard(host, {**guard_setups.HEALTHY, **guard_setups.SICK})
        for kind, set_ups in (("healthy", guard_setups.HEALTHY), ("sick", guard_setups.SICK)):
            right = 0
            for name, set_up in set_ups.items():
                started, said = guard_setups.attempt(host, name, set_up)
                is_right = started == (kind == "healthy") and set_up.cause in said
                right += is_right
                print(f"{'right' if is_right else 'WRONG'}  {name}: {' | '.join(said.splitlines())}", flush=True)
            print(f"{kind}: {right} of {len(set_ups)} right")
            mistakes += len(set_ups) - right
    if mistakes:
        sys.exit("FAILED")
