"""What a study can fit: recipes, the catalogue of their parts, and the line-up of one study."""
