"""What a person reads after a command. Text from tasks and models is shown as text, never as markup."""
