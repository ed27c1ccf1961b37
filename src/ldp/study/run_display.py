"""What `ldp run` shows while Snakemake works: its progress and its errors. Snakemake's own text goes to a log."""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from pathlib import Path

from snakemake.logging import logger

from ldp.engine.progress import Progress
from ldp.study.outputs import ALL_STAGES

LOG = Path("logs", "snakemake.log")


@contextmanager
def shown_as_progress(results: Path, quiet: bool) -> Iterator[None]:
    progress = Progress(sys.stderr)

    def observe(record: logging.LogRecord) -> bool:
        details = vars(record)
        event = str(details.get("event", ""))
        if event == "run_info":
            counts = details["stats"].items()
            progress.expect(ALL_STAGES[name] for name, count in counts if name in ALL_STAGES for _ in range(count))
        elif event == "job_info" and details["rule_name"] in ALL_STAGES:
            progress.start(details["jobid"], ALL_STAGES[details["rule_name"]])
        elif event == "job_finished":
            progress.finish(details["job_id"])
        elif event == "job_error":
            progress.say(_job_error(details["rule_name"], details["rule_msg"], results / details["log"][0]))
        elif event == "error":
            progress.say(f"{record.getMessage().strip()}\nSnakemake's own account is in {results / LOG}.")
        return True

    (results / LOG).parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        log = stack.enter_context((results / LOG).open("w", encoding="utf-8", buffering=1))
        stack.enter_context(redirect_stderr(log))
        if not quiet:
            stack.enter_context(progress)
        logger.addFilter(observe)
        stack.callback(logger.removeFilter, observe)
        yield


def _job_error(rule: str, message: str | None, log: Path) -> str:
    """With the last line of its log, where Python names the exception."""
    lines = log.read_text(encoding="utf-8", errors="replace").strip().splitlines() if log.is_file() else []
    return f"A job of `{rule}` failed: {lines[-1] if lines else (message or '').strip()}\nIts log is {log}."
