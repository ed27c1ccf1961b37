# Snakemake applies this to every run of the Snakefile beside it.
nolock: true  # its own lock outlives a killed run; ldp takes one that does not
rerun-incomplete: true
rerun-triggers: [mtime]  # ldp decides what is stale from the results themselves, and says so through a file's date
scheduler: greedy
