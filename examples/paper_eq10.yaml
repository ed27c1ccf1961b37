# The drift that the paper prints as its Eq. (10). Its numbers come from c = 1.5, as in the default study.
# The quasipotential is the same for every c, and the prefactors are not: 2.059670 sqrt(eps) for A, 0.771857 for B.
systems:
  paper_eq10:
    variables: [x1, x2]
    parameters: {c: 3}
    drift: [x1 - x1^3 - c*x1*x2, 2*c*(x1^4 - x1^2) - x2/2]
    attractor: [-1, 0]
    box: [[-1.5, 0], [-0.8, 0.8]]
    exact_quasipotential: (x1^2 - 1)^2/2 + x2^2/2
    exits:
      A: {to: x1 >= -0.5, eps: {from: 0.1, to: 0.02, points: 6}}
      B: {to: x1 >= 0, eps: {from: 0.15, to: 0.025, points: 6}}
