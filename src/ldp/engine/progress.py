"""One display of how far a study has come, and of the time left."""

import sys
import threading
import time
from collections import Counter
from collections.abc import Iterable
from types import TracebackType
from typing import Any, Self, TextIO

from ldp.engine.tasks import Stage

_SECONDS_BETWEEN_LINES = 30
"""Where the display cannot be redrawn, as in a log file."""


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


class Progress:
    """A line that is redrawn in a terminal or a notebook. It appears after `delay` seconds, so short work is silent."""

    def __init__(self, stream: TextIO | None = None, delay: float = 0) -> None:
        self.stream = stream or sys.stderr
        self.delay = delay
        self.redraws = self.stream.isatty() or "ipykernel" in type(self.stream).__module__
        self.total: Counter[Stage] = Counter()
        self.done: Counter[Stage] = Counter()
        self.spent: Counter[Stage] = Counter()
        self.running: dict[Any, tuple[Stage, float]] = {}
        self.began = time.monotonic()
        self._width = 0
        self._lock = threading.Lock()
        self._ended = threading.Event()
        self._ticker = threading.Thread(target=self._tick, daemon=True)

    def __enter__(self) -> Self:
        self._ticker.start()
        return self

    def __exit__(self, kind: Any, error: BaseException | None, trace: TracebackType | None) -> None:
        self._ended.set()
        self._ticker.join()
        self.say("")

    def expect(self, stages: Iterable[Stage]) -> None:
        """The stage of each task to come."""
        with self._lock:
            self.total.update(stages)
            self.began = time.monotonic()

    def start(self, key: Any, stage: Stage) -> None:
        with self._lock:
            self.running[key] = stage, time.monotonic()

    def finish(self, key: Any) -> None:
        with self._lock:
            if key in self.running:
                stage, began = self.running.pop(key)
                self.done[stage] += 1
                self.spent[stage] += time.monotonic() - began  # type: ignore[assignment]

    def say(self, text: str) -> None:
        """Lines that stay, in place of the display, which is drawn again below them."""
        with self._lock:
            self.stream.write(f"\r{' ' * self._width}\r" * bool(self._width) + text + "\n" * bool(text))
            self.stream.flush()
            self._width = 0

    def line(self) -> str:
        """A stage's tasks are taken to cost what they have so far, and to go on overlapping as much."""
        now = time.monotonic()
        costs = {stage: (stage.seconds + self.spent[stage]) / (1 + self.done[stage]) for stage in self.total}
        under_way = [(costs.get(stage, 0), now - began) for stage, began in self.running.values()]
        worked = sum(self.spent.values()) + sum(age for _, age in under_way)
        left = sum(cost * (self.total[stage] - self.done[stage]) for stage, cost in costs.items())
        left += sum(max(cost - age, age / 4) - cost for cost, age in under_way)
        overlap = max(worked / (now - self.began + 1e-3), 1)
        filled = round(16 * worked / (worked + left + 1e-9))
        title = next((stage.title for stage, _ in self.running.values()), "")
        counts = f"{self.done.total()}/{self.total.total()} tasks"
        times = f"{_clock(now - self.began)}, {_clock(left / overlap)} left"
        return f"[{'#' * filled:-<16}] {counts}, {times}  {title}"[:79]

    def _tick(self) -> None:
        wait = self.delay
        while not self._ended.wait(wait):
            with self._lock:
                wait = 0.25 if self.redraws or not self.total else _SECONDS_BETWEEN_LINES
                if not self.total:
                    continue
                line = self.line()
                self.stream.write(f"\r{line:<{self._width}}" if self.redraws else f"{line}\n")
                self.stream.flush()
                self._width = len(line) * self.redraws
