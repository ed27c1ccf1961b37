# The recipe of the WeightedEnsemble.jl manual's double-well page, to the letter: Euler steps of 0.01, 12 Voronoi bins,
# 1000 walkers spread evenly, uniform selection, 1000 iterations. ldp adds replicas for an error bar and drops the
# transient. Euler's bias is not measured, so the row says `unconverged`; the PDE gives the exact 25474.
systems:
  double_well:
    variables: [x]
    potential: (x^2 - 1)^2
    noise: sqrt(2)
    attractor: [-1]
    exits:
      right: {to: x >= 0.5, eps: 0.1}
methods: [pde, weighted_ensemble]
weighted_ensemble:
  scheme: euler
  dt: 0.01
  interval: 0.01
  duration: 10
  walkers: 1000
  initial: {from: -1.5, to: 0.5}
  bins:
    voronoi: [-1.6, -1.4, -1.2, -1.0, -0.8, -0.6, -0.4, -0.2, 0, 0.2, 0.4, 0.6]
  allocation: uniform
  lattice: false
