"""The tasks that only a results folder has: tables as files, and figures."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from ldp.engine.files import file_name
from ldp.engine.plan import STAGES, Plan
from ldp.engine.results import case_key
from ldp.engine.tasks import Resources, Stage, Task

if TYPE_CHECKING:
    from ldp.engine.execution import Context

MOST_CASES_DRAWN = 8
"""A longer sweep has the usual figures for its anchor only."""


def _write_tables(context: "Context", folder: Path) -> None:
    from ldp.engine.summary import tables
    from ldp.study.export import write_csv, write_html

    for name, frame in tables(context.inputs.one("summary")).items():
        write_csv(frame, folder / f"{name}.csv")
        write_html(frame, folder / "html" / f"{name}.html")


def _draw_figures(context: "Context", folder: Path) -> None:
    from ldp.engine.case_results import CaseResults
    from ldp.engine.summary import rows_of, tables
    from ldp.plots.files import save_case, save_sweep

    frames = tables(context.inputs.one("summary"))
    case = CaseResults.of(context.settings["case"], frames, context.inputs)
    if "swept" in context.labels:
        exits = [[exit.name, exit.file] for exit in case.exits]
        own = rows_of(frames, system=context.labels["system"])
        save_sweep(case.system, own, context.labels["swept"], exits, folder)
    else:
        save_case(case, folder, context.threads)


TABLES = Stage("tables", _write_tables, "tables", "Tables", seconds=0.2, local=True)
FIGURES = Stage("figures", _draw_figures, "figures/{case}", "Figures", seconds=3)
ALL_STAGES = STAGES | {stage.name: stage for stage in (TABLES, FIGURES)}


def all_tasks(plan: Plan) -> dict[str, Task]:
    """Those of the plan, and then those that write folders, by output."""
    of_case = defaultdict(list)
    for task in plan.tasks.values():
        if task.stage.name not in ("collocation", "shard"):
            of_case[case_key(task.labels)].append(task)

    figures = []
    for case, outline in zip(plan.cases, plan.summary.settings["cases"], strict=True):
        settings = {"case": outline}
        if case.anchor and case.swept:
            labels = {"system": case.name, "swept": list(case.swept)}
            figures.append(
                Task(FIGURES, f"figures/{file_name(case.name, plan.sizes)}", labels, settings, [plan.summary])
            )
        if case.system and (case.anchor or plan.sizes[case.name] <= MOST_CASES_DRAWN):
            inputs = [plan.summary, *(task for each in (case, *case.states) for task in of_case[case_key(each.labels)])]
            resources = Resources(threads=2 if len(plan.cases) == 1 else 1, mem_mb=3000)
            figures.append(Task(FIGURES, f"figures/{plan.folder(case)}", case.labels, settings, inputs, (), resources))
    tables = Task(TABLES, TABLES.path, {}, {"figures": [task.output for task in figures]}, [plan.summary])
    return plan.tasks | {task.output: task for task in (tables, *figures)}
