# The default study: the system of "Computing large deviation prefactors of stochastic dynamical systems based on
# machine learning", and the double well of the WeightedEnsemble.jl manual. docs/study-file.md describes every key.
systems:
  paper:
    variables: [x1, x2]
    parameters: {c: 1.5} # the value behind the paper's numbers; its Eq. (10) prints c = 3
    drift: [x1 - x1^3 - c*x1*x2, 2*c*(x1^4 - x1^2) - x2/2]
    attractor: [-1, 0]
    box: [[-1.5, 0], [-0.8, 0.8]]
    exact_quasipotential: (x1^2 - 1)^2/2 + x2^2/2
    exits:
      A: {to: x1 >= -0.5, eps: [0.1, 1/18, 1/26, 1/34, 1/42, 0.02, 1/75, 0.01]}
      B: {to: x1 >= 0, eps: [0.15, 0.075, 0.05, 0.0375, 0.03, 0.025, 1/70, 0.01]}
    training:
      gauss_newton: {n_points: [100, 1000, 10000, 100000], seeds: [0, 1, 2]}
      paper: {n_points: [1000], seeds: [0], epochs: 100000}
    published:
      source: Table 1 of the paper
      e_V: {100: 3.122e-3, 1000: 1.392e-3, 10000: 1.267e-3, 100000: 6.81e-4}
      e_l: {100: 1.3692e-2, 1000: 2.127e-3, 10000: 7.38e-4, 100000: 9.65e-4}

  double_well: # overdamped Langevin dynamics at inverse temperature 1/eps
    variables: [x]
    potential: (x^2 - 1)^2
    noise: sqrt(2)
    attractor: [-1]
    exact_quasipotential: (x^2 - 1)^2
    exits:
      right: {to: x >= 0.5, eps: [0.2, 0.1, 0.05, 0.02, 0.01]}
    monte_carlo: {budget: 4e10} # enough for eps = 0.1
