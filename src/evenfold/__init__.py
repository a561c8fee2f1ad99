"""Predict rare outcomes from clinical tables."""
