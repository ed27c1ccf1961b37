# Snakemake applies this to every run of the Snakefile beside it, and so does `ldp run`.
nolock: true  # its own lock outlives a killed run; ldp takes one that does not
rerun-incomplete: true
rerun-triggers: mtime  # ldp decides what is stale from the results themselves, and says so through a file's date
scheduler: greedy
scheduler-subsample: 256  # it weighs all ready jobs anew whenever one ends
