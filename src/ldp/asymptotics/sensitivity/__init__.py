"""How the barrier and the mean exit time change with the parameters, from the most probable paths."""
