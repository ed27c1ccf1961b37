"""Methods and questions by name, the plan of tasks, and the one way to execute them."""
