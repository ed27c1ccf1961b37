# One named rule for each stage that a method or a question has registered. `snakemake --list-rules` lists them.
for stage in study.rules:

    rule:
        name:
            stage.name
        input:
            stage.input,
        output:
            outputs_of(stage),
        log:
            stage.log,
        priority: stage.priority
        group:
            stage.group
        localrule: stage.is_local
        conda:
            "../envs/shell.yaml"
        threads: stage.threads
        resources:
            **stage.resources,
        params:
            **stage.params,
        message:
            stage.message
        shell:
            stage.command


rule all:
    input:
        study.targets,
