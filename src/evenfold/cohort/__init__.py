"""From the user's table to the patients and predictors of a study. Nothing here fits a model."""
