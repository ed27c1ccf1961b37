# One machine with GPUs. `gpu` is how many networks train at once: set it to the number of GPUs.
# Each training job takes a GPU that no other one holds.
cores: all
resources:
  gpu: 1
keep-going: true
