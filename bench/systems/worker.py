"""How a system's process takes orders: a line of `COUNT AT_ONCE` in, a line of each Work's seconds out."""

import json
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

STEPS = [
    "open",
    *(
        f"{role}_{step}"
        for role in ("plan", "execute", "review")
        for step in ("resolve", "prepare", "run", "hand_off")
    ),
    "publish",
    "clean_up",
]
"""The job for a workflow library: 15 durable steps that do nothing."""


def obey(run: Callable[[int, int], list[float]]) -> None:
    for line in sys.stdin:
        count, at_once = map(int, line.split())
        print(json.dumps(run(count, at_once)), flush=True)


def in_threads(one_work: Callable[[], object]) -> Callable[[int, int], list[float]]:
    def timed(_: int) -> float:
        started = time.perf_counter()
        one_work()
        return time.perf_counter() - started

    def run(count: int, at_once: int) -> list[float]:
        with ThreadPoolExecutor(at_once) as threads:
            return list(threads.map(timed, range(count)))

    return run
