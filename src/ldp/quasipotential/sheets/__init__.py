"""The default way to learn V: wide networks, fitted by linear solves to many least-action paths."""
