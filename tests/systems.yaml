# Systems with known answers. Each exit gives its target.
allee_ito:
  variables: [N]
  drift: [N*(N - 1)*(3 - N)]
  noise: sqrt(N^2/4 + N)
  calculus: ito
  attractor: [3]
  exits: {collapse: N <= 0.5}
allee_stratonovich:
  variables: [N]
  drift: [N*(N - 1)*(3 - N)]
  noise: sqrt(N^2/4 + N)
  calculus: stratonovich
  attractor: [3]
  exits: {collapse: N <= 0.5}
chain_32:
  variables: 32
  parameters: {kappa: 150, spin: 0.5}
  drift: ../examples/chain.py:drift
  attractor: -1
  exits: {flip: basin}
disc:
  variables: [x, y]
  drift: [-x - 2*y, 2*x - y]
  attractor: [0, 0]
  exits: {round: x^2 + y^2 >= 1, oval: x^2 + y^2/4 >= 1}
double_well:
  variables: [x]
  potential: (x^2 - 1)^2
  noise: sqrt(2)
  attractor: [-1]
  exits: {right: x >= 0.5}
duffing:
  variables: [x, p]
  drift: [p, 1*(x - x^3) - 1*p]
  noise: [0, sqrt(2)]
  attractor: [-1, 0]
  exact_quasipotential: p^2/2 + 1*(x^2 - 1)^2/4
  exits: {across: x >= 0.7}
five_d:
  variables: [x1, x2, x3, x4, x5]
  drift: [-2*(x1^3 - x1) - (x2 + x3 + x4 + x5), -x2 + 2*(x1^3 - x1), -x3 + 2*(x1^3 - x1), -x4 + 2*(x1^3 - x1), -x5 + 2*(x1^3
      - x1)]
  attractor: [-1, 0, 0, 0, 0]
  box:
  - [-1.5, 0]
  - [-1, 1]
  - [-1, 1]
  - [-1, 1]
  - [-1, 1]
  exact_quasipotential: (1 - x1^2)^2 + x2^2 + x3^2 + x4^2 + x5^2
  exits: {A: x1 >= -0.5, B: basin, across: x1 >= 0.8, slanted: x1 >= 0}
grazing:
  variables: [x, y]
  drift: [x - x^3 - x*y^2/2, -0.4*(1 + x^2)*y + (1)*x*(1 - x^2)]
  attractor: [-1, 0]
  exits: {out: x >= 0}
kinked:
  variables: [x, y]
  drift: ['x - x^3 - max(x + 2*y + 1/2, 0)/10', '-y - max(x + 2*y + 1/2, 0)/5']
  attractor: [-1, 0]
  exits: {out: basin}
maier_stein_10:
  variables: [x, y]
  parameters: {beta: 10}
  drift: [x - x^3 - beta*x*y^2, -(1 + x^2)*y]
  attractor: [-1, 0]
  exits: {out: x >= 0}
maier_stein_3:
  variables: [x, y]
  parameters: {beta: 3}
  drift: [x - x^3 - beta*x*y^2, -(1 + x^2)*y]
  attractor: [-1, 0]
  exits: {out: x >= 0}
maier_stein_4:
  variables: [x, y]
  parameters: {beta: 4}
  drift: [x - x^3 - beta*x*y^2, -(1 + x^2)*y]
  attractor: [-1, 0]
  exits: {out: x >= 0}
paper:
  variables: [x1, x2]
  parameters: {c: 1.5}
  drift: [x1 - x1^3 - c*x1*x2, 2*c*(x1^4 - x1^2) - x2/2]
  attractor: [-1, 0]
  box:
  - [-1.5, 0]
  - [-0.8, 0.8]
  exact_quasipotential: (x1^2 - 1)^2/2 + x2^2/2
  exits: {A: x1 >= -0.5, B: x1 >= 0}
paper_eq10:
  variables: [x1, x2]
  parameters: {c: 3}
  drift: [x1 - x1^3 - c*x1*x2, 2*c*(x1^4 - x1^2) - x2/2]
  attractor: [-1, 0]
  box:
  - [-1.5, 0]
  - [-0.8, 0.8]
  exact_quasipotential: (x1^2 - 1)^2/2 + x2^2/2
  exits: {A: x1 >= -0.5, B: x1 >= 0}
three_wells:
  variables: [x]
  potential: x^2*(x^2 - 1)^2 + x/20
  attractor: [-1]
  exits: {far: x >= 0.9}
warped:
  variables: [u, v]
  drift: [u - (u - 3*asinh(v)^2/10)^3 - 1.5*(u - 3*asinh(v)^2/10)*asinh(v) + 3*(3*(u - 3*asinh(v)^2/10)^4 - 3*(u - 3*asinh(v)^2/10)^2
      - asinh(v)/2)*asinh(v)/5 - 3*asinh(v)^2/10, sqrt(v^2 + 1)*(3*(u - 3*asinh(v)^2/10)^4 - 3*(u - 3*asinh(v)^2/10)^2
      - asinh(v)/2)]
  noise:
  - ['1', 3*asinh(v)/5]
  - ['0', sqrt(v^2 + 1)]
  calculus: stratonovich
  attractor: [-1, 0]
  exits: {A: u - 0.3*asinh(v)^2 >= -0.5, B: u >= 0.3*asinh(v)^2}
washboard:
  variables: [phi]
  potential: -cos(phi) - (0.005)*phi
  noise: sqrt(2)
  attractor: [0]
  exits: {slip: phi >= 5 or phi <= -5}
