"""Users' models and their inputs, turned into the networks and tensors that the engine runs."""

from systolith.network.inputs import read_labels
from systolith.network.load import load_network, save_network
from systolith.network.ports import accuracy, first_tensor, model_output

__all__ = ["accuracy", "first_tensor", "load_network", "model_output", "read_labels", "save_network"]
