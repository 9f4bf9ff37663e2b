"""Shows runs to people, and applies their edits. Text from tasks and models is shown as text, never as markup."""
