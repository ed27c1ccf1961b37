"""What a study can ask. Each question plans the tasks that it needs, and owns its tables."""
