"""The model file: its container, its JSON document, its checks and its migrations."""
