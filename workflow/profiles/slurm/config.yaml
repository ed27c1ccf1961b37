__use_yte__: true
__definitions__:
  - from os import environ

# A site sets these three, here or in the environment. With no account, the plugin takes the user's own.
__variables__:
  cpu_partition: ?environ.get("LDP_CPU_PARTITION", "cpu")
  gpu_partition: ?environ.get("LDP_GPU_PARTITION", "gpu")
  account: ?environ.get("LDP_ACCOUNT", "")

executor: slurm
jobs: 200
cores: 8  # the most that one job, or one group of small jobs, asks for
local-cores: 2
retries: 2
keep-going: true
latency-wait: 60
scheduler: greedy
slurm-status-command: squeue  # with sacct, a cancelled job can hang the run
slurm-init-seconds-before-status-checks: 10

default-resources:
  slurm_partition: ?repr(cpu_partition)
  ?if account:
    slurm_account: ?repr(account)
set-resources:
  ?for rule in ("train_gauss_newton", "train_paper"):
    ?rule:
      slurm_partition: ?repr(gpu_partition)

# Jobs of a few seconds go four to a submission.
groups:
  instanton: paths
  pde: grids
  assess: networks
  learned: networks
group-components:
  paths: 4
  grids: 2
  networks: 4
