stage = study.stage("summary.nc")


rule summary:
    """Every table, in one NetCDF file."""
    input:
        stage.input,
    output:
        stage.output,
    log:
        stage.log,
    conda:
        "../envs/shell.yaml"
    threads: stage.threads
    resources:
        **stage.resources,
    params:
        **stage.params,
    message:
        "Gathering the results"
    shell:
        COMMAND


stage = study.stage("tables")


rule tables:
    """Made from the summary alone."""
    input:
        stage.input,
    output:
        study.tables.values(),
        [
            report(
                study.path(f"tables/html/{name}.html"),
                caption=f"../report/{name}.rst",
                category="Tables",
                labels={"table": name},
            )
            for name in study.tables
        ],
    log:
        stage.log,
    localrule: True
    conda:
        "../envs/shell.yaml"
    threads: stage.threads
    resources:
        **stage.resources,
    params:
        **stage.params,
    message:
        "Writing the tables"
    shell:
        COMMAND


stage = study.stage("figures/{case}")


rule figures:
    """Those that make sense for the case; which they are depends on its results."""
    input:
        stage.input,
    output:
        report(
            directory(stage.output),
            patterns=["{name}.png"],
            caption="../report/figure.rst",
            category="Figures",
            subcategory="{case}",
            labels={"figure": "{name}"},
        ),
    log:
        stage.log,
    conda:
        "../envs/shell.yaml"
    threads: stage.threads
    resources:
        **stage.resources,
    params:
        **stage.params,
    message:
        "Drawing figures: {wildcards.case}"
    shell:
        COMMAND
