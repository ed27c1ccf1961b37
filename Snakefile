# Mean exit times of the systems in a study file: config.yaml, or the one given to --configfile.

from snakemake.utils import min_version

from ldp.study.workflow import Study

min_version("9.27")

study = Study(workflow, config)


report: "workflow/report/study.rst"


wildcard_constraints:
    case="[^/]+",
    exit="[^/]+",
    eps="[^/]+",
    run="[^/]+",


onstart:
    study.lock()


include: "workflow/rules/outputs.smk"
include: "workflow/rules/stages.smk"


# No rule of an included file is a default target, so a workflow that imports this one keeps its own.
if study.is_main:
    workflow.default_target = "all"
