stage = study.stage("systems/{case}/exits/{exit}/pde/eps={eps}.nc")


rule pde:
    """In one and two dimensions."""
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
        "Backward PDE: {wildcards.case}, exit {wildcards.exit}, eps = {wildcards.eps}"
    shell:
        COMMAND


stage = study.stage("systems/{case}/exits/{exit}/monte_carlo/eps={eps}.nc")


rule monte_carlo:
    """Does whatever its shards have not, until the error is met."""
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
        "Monte Carlo: {wildcards.case}, exit {wildcards.exit}, eps = {wildcards.eps}"
    shell:
        COMMAND


stage = study.stage("systems/{case}/exits/{exit}/weighted_ensemble/eps={eps}.nc")


rule weighted_ensemble:
    """Does whatever its shards have not, until the error is met."""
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
        "Weighted ensemble: {wildcards.case}, exit {wildcards.exit}, eps = {wildcards.eps}"
    shell:
        COMMAND


stage = study.stage("systems/{case}/exits/{exit}/{sampler}/eps={eps}/{run}.nc")


rule shard:
    """The pilot run of a large estimate, or a share of its numbered blocks."""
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
        "Shard {wildcards.run} of {wildcards.sampler}: {wildcards.case}, exit {wildcards.exit}, eps = {wildcards.eps}"
    shell:
        COMMAND
