"""How a study splits its rows into training and test rows."""
