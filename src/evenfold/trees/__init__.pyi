from .forest import RandomForestClassifier as RandomForestClassifier
from .nodes import Nodes as Nodes
