stage = study.stage("systems/{case}/collocation/{run}.nc")


rule collocation:
    """Both recipes train on the same set."""
    input:
        stage.input,
    output:
        stage.output,
    log:
        stage.log,
    priority: 2
    localrule: True
    conda:
        "../envs/shell.yaml"
    threads: stage.threads
    resources:
        **stage.resources,
    params:
        **stage.params,
    message:
        "Collocation set: {wildcards.case}, {wildcards.run}"
    shell:
        COMMAND


stage = study.stage("systems/{case}/networks/gauss_newton/{run}.nc")


rule train_gauss_newton:
    """On CUDA where there is one, and on the CPU otherwise."""
    input:
        stage.input,
    output:
        stage.output,
    log:
        stage.log,
    priority: 1
    conda:
        "../envs/shell.yaml"
    threads: stage.threads
    resources:
        **stage.resources,
        gpu=1,
    params:
        **stage.params,
    message:
        "Training by Gauss-Newton: {wildcards.case}, {wildcards.run}"
    shell:
        COMMAND


stage = study.stage("systems/{case}/networks/paper/{run}.nc")


rule train_paper:
    """The longest job of most studies, so it starts first."""
    input:
        stage.input,
    output:
        stage.output,
    log:
        stage.log,
    priority: 3
    conda:
        "../envs/shell.yaml"
    threads: stage.threads
    resources:
        **stage.resources,
        gpu=1,
    params:
        **stage.params,
    message:
        "Training by the paper's recipe: {wildcards.case}, {wildcards.run}"
    shell:
        COMMAND


stage = study.stage("systems/{case}/errors/{recipe}/{run}.nc")


rule assess:
    """The only stage that sees the exact quasipotential."""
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
        "Errors of a network: {wildcards.case}, {wildcards.recipe}, {wildcards.run}"
    shell:
        COMMAND
