# How long does dx = b dt + sqrt(eps) sigma dB take to leave a stable state?
# Replace this system with yours, then run `ldp check study.yaml` and `ldp run study.yaml --out results`.
systems:
  my_system:
    variables: [x, y]
    parameters: {k: 2} # or a sweep: {k: {sweep: [1, 2, 3]}}
    drift: # b, one line for each variable; or `potential: U` for b = -grad U
      - x - x^3 - k*x*y^2
      - -(1 + x^2)*y + x*(1 - x^2)/2
    noise: 1 # sigma: one expression, a diagonal [1, 0.5], or the rows of a matrix
    # calculus: ito # or stratonovich; required if sigma depends on the variables
    attractor: [-1, 0] # a guess of the stable state, where paths start
    exits:
      switch:
        to: {attractor: [1, 0]} # another stable state; or a set, such as `x >= 0 or abs(y) >= 2`
        eps: [0.15, 0.1, 0.04]

# The rest is optional. These are the defaults.
methods: [learned, refined, pde, monte_carlo, weighted_ensemble]
monte_carlo: {rel_error: 0.01}
weighted_ensemble: {rel_error: 0.02}
seed: 0
