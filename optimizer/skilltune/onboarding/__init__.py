"""What a person starts from."""
