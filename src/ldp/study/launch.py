"""Starting the bundled workflow on a study, from any folder."""

import json
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path

from snakemake.cli import args_to_api, parse_args
from snakemake.logging import logger

from ldp.locations import BUNDLE

_PROFILES = BUNDLE / "workflow" / "profiles"
_NOT_A_RUN = (
    *("dryrun", "report", "reporter", "lint", "dag", "rulegraph", "filegraph", "summary", "detailed_summary"),
    *("list_rules", "list_target_rules", "unlock", "delete_all_output", "targets", "until", "omit_from"),
)


def launch(study: Path, out: Path, options: Sequence[str]) -> tuple[int, bool]:
    """The exit status, and whether the whole study has been brought up to date.

    Snakemake works in `out`, so its records move with the results, and no name of the user's enters a file pattern.
    """
    pointer = out.absolute() / ".snakemake" / "study.json"
    pointer.parent.mkdir(parents=True, exist_ok=True)
    pointer.write_text(json.dumps({"study": str(study.absolute()), "results": "."}))
    given = [
        str(_PROFILES / word)
        if flag == "--profile" and not Path(word).exists() and (_PROFILES / word).is_dir()
        else word
        for flag, word in zip(["", *options], options, strict=False)
    ]
    own = ["--configfile", str(pointer), "--snakefile", str(BUNDLE / "Snakefile"), "--directory", str(out.absolute())]
    _, asked = parse_args([*own, *given])
    if asked.executor in (None, "local") and asked.cores is None and asked.jobs is None:
        own += ["--cores", "all"]
    if not asked.dryrun:
        own += ["--quiet", "reason", "host"]
    parser, arguments = parse_args([*own, "--scheduler", "greedy", "--keep-going", *given])
    if arguments.report:
        arguments.report = Path(arguments.report).absolute()
    logger.addFilter(lambda record: not str(record.msg).startswith(("Select jobs", "Execute ")))
    with chdir(Path.cwd()):  # Snakemake changes folder
        succeeded = args_to_api(arguments, parser)
    return int(not succeeded), succeeded and not any(getattr(arguments, name) for name in _NOT_A_RUN)
