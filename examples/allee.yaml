# A population with an Allee threshold at 1 and a carrying capacity of 3. The noise depends on the population, so the
# calculus must be named: read as Stratonovich, the same equation collapses about half as often.
systems:
  allee:
    variables: [N]
    drift: N*(N - 1)*(3 - N)
    noise: sqrt(N^2/4 + N)
    calculus: ito
    attractor: 3
    exits:
      collapse: {to: N <= 0.5, eps: {from: 0.4, to: 0.05, points: 6}}
