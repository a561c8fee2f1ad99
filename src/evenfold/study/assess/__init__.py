"""What follows from held-out predictions: the choice, the estimates and the verdict."""
