# The paper's own training recipe at every size in its Table 1, with its cut-offs. The largest size wants a GPU:
#   ldp run study.yaml --profile slurm
# tables/error_summary.csv then sets the errors beside the published ones.
systems:
  paper:
    variables: [x1, x2]
    parameters: {c: 1.5}
    drift: [x1 - x1^3 - c*x1*x2, 2*c*(x1^4 - x1^2) - x2/2]
    attractor: [-1, 0]
    box: [[-1.5, 0], [-0.8, 0.8]]
    exact_quasipotential: (x1^2 - 1)^2/2 + x2^2/2
    exits:
      A: {to: x1 >= -0.5, eps: {from: 0.1, to: 0.02, points: 6}}
      B: {to: x1 >= 0, eps: {from: 0.15, to: 0.025, points: 6}}
    published:
      source: Table 1 of the paper
      e_V: {100: 3.122e-3, 1000: 1.392e-3, 10000: 1.267e-3, 100000: 6.81e-4}
      e_l: {100: 1.3692e-2, 1000: 2.127e-3, 10000: 7.38e-4, 100000: 9.65e-4}
methods: [learned, refined, monte_carlo]
training:
  paper: {n_points: [100, 1000, 10000, 100000], seeds: [0, 1, 2], epochs: 100000}
learned: {delta1: 0.05, delta2: 0.01}
