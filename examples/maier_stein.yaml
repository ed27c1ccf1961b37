# The Maier-Stein system. Up to beta = 4 the most probable path runs along the axis; beyond, it splits into two mirror
# images whose rates add. At beta = 4 no constant prefactor exists, and the PDE gives the answer.
systems:
  maier_stein:
    variables: [x, y]
    parameters:
      beta: {sweep: [1, 2, 3, 4, 6, 8, 10]}
    drift: [x - x^3 - beta*x*y^2, -(1 + x^2)*y]
    attractor: [-1, 0]
    exits:
      out: {to: x >= 0, eps: [0.1, 0.05]}
methods: [refined, pde]
