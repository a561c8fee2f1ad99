"""What is predicted: each kind of outcome, and how it is read from a table."""
