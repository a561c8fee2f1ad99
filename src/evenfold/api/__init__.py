"""The jobs that users ask for, each from a frame to a result that can save itself."""
