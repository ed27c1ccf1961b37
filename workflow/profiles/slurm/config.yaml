__use_yte__: true

# A site sets these three, here or in the environment. With no account, the plugin takes the user's own.
__definitions__:
  - from os import environ
  - environ.setdefault("LDP_CPU_PARTITION", "cpu")
  - environ.setdefault("LDP_GPU_PARTITION", "gpu")
  - environ.setdefault("LDP_ACCOUNT", "")

executor: slurm
jobs: 200
cores: 8  # the most that one job, or one group of small jobs, asks for
local-cores: 2
retries: 2
keep-going: true
latency-wait: 60
slurm-status-command: squeue  # with sacct, a cancelled job can hang the run
slurm-init-seconds-before-status-checks: 10

# Tasks of a few seconds go several to a submission.
group-components:
  paths: 4
  grids: 2
  networks: 4
  pools: 8
