stage = study.stage("systems/{case}/exits/{exit}/instanton.nc")


rule instanton:
    """Needs no network. It gives `refined`, certifies `learned`, and guides the other methods."""
    input:
        stage.input,
    output:
        stage.output,
    log:
        stage.log,
    priority: 2
    conda:
        "../envs/shell.yaml"
    threads: stage.threads
    resources:
        **stage.resources,
    params:
        **stage.params,
    message:
        "Most probable path: {wildcards.case}, exit {wildcards.exit}"
    shell:
        COMMAND


stage = study.stage("systems/{case}/exits/{exit}/learned/{run}.nc")


rule learned:
    """What one network gives for one exit."""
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
        "Learned prefactor: {wildcards.case}, exit {wildcards.exit}, {wildcards.run}"
    shell:
        COMMAND


stage = study.stage("systems/{case}/density.nc")


rule density:
    """From the network with the lowest residual."""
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
        "WKB density: {wildcards.case}"
    shell:
        COMMAND
