from .forest import RandomForestClassifier as RandomForestClassifier
from .nodes import Nodes as Nodes
from .single import C45Classifier as C45Classifier
from .single import DecisionStumpClassifier as DecisionStumpClassifier
from .single import RandomTreeClassifier as RandomTreeClassifier
from .single import REPTreeClassifier as REPTreeClassifier
