from .nodes import Nodes as Nodes
