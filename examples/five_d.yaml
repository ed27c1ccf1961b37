# The five-dimensional system in the repository of the paper's authors. Beyond two dimensions there is no PDE, and the
# samplers are the check. They cannot test for the basin's edge, so `across` asks for the whole transition.
systems:
  five_d:
    variables: 5
    definitions: {slope: 2*(x1^3 - x1)}
    drift: [-slope - (x2 + x3 + x4 + x5), slope - x2, slope - x3, slope - x4, slope - x5]
    attractor: [-1, 0, 0, 0, 0]
    box: [[-1.5, 0], [-1, 1], [-1, 1], [-1, 1], [-1, 1]]
    exact_quasipotential: (1 - x1^2)^2 + x2^2 + x3^2 + x4^2 + x5^2
    exits:
      A: {to: x1 >= -0.5, eps: [0.15, 0.05]}
      B: {to: basin, eps: [0.15, 0.05]}
      across: {to: x1 >= 0.8, eps: [0.15, 0.05]}
methods: [learned, refined, monte_carlo, weighted_ensemble]
