# A chain of coupled double wells, with its drift written in Python (chain.py). With this weak coupling it flips from
# one end, not all at once.
systems:
  chain:
    variables: 8
    parameters: {kappa: 2, spin: 0.5}
    drift: chain.py:drift
    attractor: -1
    exits:
      flip: {to: {attractor: 1}, eps: [0.4, 0.2, 0.1]}
methods: [refined, monte_carlo, weighted_ensemble]
