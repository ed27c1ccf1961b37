# Jobs run in the Python that runs Snakemake, where ldp is installed. A shell is all that they need besides.
channels:
  - conda-forge
dependencies:
  - bash=5.2
