"""What a task, an SDK and an edit must pass before rollouts are spent on them."""
