"""Studies: the study file, the jobs it stands for, their NetCDF files, and the tables made from those."""
