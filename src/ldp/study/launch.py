"""Starting the bundled workflow on a study, from any folder."""

import io
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import chdir, redirect_stderr
from pathlib import Path

from ruamel.yaml import YAML
from snakemake.cli import args_to_api, parse_args, parse_config
from snakemake.exceptions import WorkflowError
from snakemake.utils import available_cpu_count

from ldp.locations import BUNDLE
from ldp.model.errors import ModelError
from ldp.study import frozen, slurm
from ldp.study.freshness import marks
from ldp.study.loading import load
from ldp.study.outputs import TABLES, all_tasks
from ldp.study.run_display import shown_as_progress
from ldp.study.terminal import show_answers
from ldp.study.workflow import claim

_PROFILES = BUNDLE / "workflow" / "profiles"
_READY_PER_CORE = 6
"""How many of the ready jobs the scheduler weighs at a time. More would cost as much as the small tasks do."""
_NOT_A_RUN = (
    *("dryrun", "touch", "lint", "print_compilation", "containerize", "generate_unit_tests", "archive", "unlock"),
    *("dag", "rulegraph", "filegraph", "d3dag", "summary", "detailed_summary", "delete_all_output"),
    *("delete_temp_output", "conda_cleanup_envs", "conda_create_envs_only", "container_cleanup_images"),
)


def launch(study: Path, out: Path, options: Sequence[str]) -> int:
    """Run it and print its answers, unless the options ask for something else. The result is the exit status.

    Snakemake works in `out`, so its records move with the results, and no name of the user's enters a file pattern.
    """
    own = ["--snakefile", str(BUNDLE / "Snakefile"), "--directory", str(out.absolute())]
    own += [*_default_profile(), "--workflow-profile", "none", "--keep-going"]
    parser, arguments = _parsed([*own, *_with_bundled_profiles(options)])
    if arguments.configfile:
        raise ModelError("the study is the argument of `ldp run`; to change a section, use --config", ("--configfile",))
    try:
        overrides = parse_config(arguments.config)
    except ValueError as error:
        raise ModelError(str(error), ("--config",)) from None
    plan = load(study, overrides)
    tasks = all_tasks(plan)

    is_run = _is_run(arguments)
    if is_run:
        try:
            claim(out)
        except WorkflowError as error:
            print(f"Error: {error}", file=sys.stderr)
            return 1
    arguments.config = [f"frozen_plan={frozen.freeze(tasks, out)}", "results=."]
    if arguments.executor in (None, "local"):
        arguments.cores = arguments.cores or arguments.jobs or available_cpu_count()
        arguments.scheduler_subsample = _READY_PER_CORE * arguments.cores
        arguments.max_jobs_per_timespan = None  # it spares a cluster's scheduler; here its timer only delays the end
    if arguments.report:
        arguments.report = Path(arguments.report).absolute()

    with chdir(Path.cwd()):  # Snakemake changes folder
        if is_run and not arguments.verbose:
            with shown_as_progress(out.absolute(), quiet=arguments.quiet is not None):
                succeeded = args_to_api(arguments, parser)
        else:
            succeeded = args_to_api(arguments, parser)
    answered = succeeded and is_run and marks(out / TABLES.path).get("digest") == tasks[TABLES.path].digest
    if answered:
        succeeded = show_answers(out)
    return int(not succeeded)


def _default_profile() -> list[str]:
    """Its settings as options, which Snakemake reads in half the time."""
    settings = YAML(typ="safe").load(BUNDLE / "profiles" / "default" / "config.yaml")
    return [f"--{key}" if value is True else f"--{key}={value}" for key, value in settings.items()]


def _parsed(options: list[str]) -> tuple[ArgumentParser, Namespace]:
    """Snakemake's reading of the options. Of all that it prints, only the last line of a refusal is of use."""
    with redirect_stderr(io.StringIO()) as said:
        try:
            return parse_args(options)
        except SystemExit as end:
            if not end.code:
                raise
    if "slurm" in said.getvalue() and not slurm.has_plugin():
        raise ModelError("Slurm needs its plugin: run `pip install '.[slurm]'` in a clone of ldp")
    raise ModelError(said.getvalue().strip().rpartition("\n")[2].rpartition("rror: ")[2])


def _with_bundled_profiles(options: Sequence[str]) -> list[str]:
    """`--profile slurm` means ldp's own, unless the name leads to a profile of the user's."""
    words = [part for word in options for part in (word.split("=", 1) if word.startswith("--profile=") else [word])]
    for i, name in enumerate(words[1:], start=1):
        is_users = Path(name).is_file() or any(Path(name).glob("*.y*ml"))
        if words[i - 1] == "--profile" and name in (path.name for path in _PROFILES.iterdir()) and not is_users:
            words[i] = str(_PROFILES / name)
    return words


def _is_run(arguments: Namespace) -> bool:
    given = {name for name, value in vars(arguments).items() if value}
    if arguments.report_after_run:
        given -= {"report", "reporter"}
    others = (*_NOT_A_RUN, "report", "reporter")
    return not any(name in others or name.startswith(("list_", "cleanup_")) for name in given)
