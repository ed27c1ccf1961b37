# Mean exit times of the systems in a study file: config.yaml, or the one given to --configfile.

from snakemake.utils import min_version

from ldp.study.workflow import COMMAND, Study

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


include: "workflow/rules/asymptotics.smk"
include: "workflow/rules/networks.smk"
include: "workflow/rules/checks.smk"
include: "workflow/rules/summaries.smk"


rule all:
    default_target: True
    input:
        study.tables.values(),
        study.besides_tables,
