from dataclasses import asdict

import pytest

from graphgym_mdgram.io.model_file import SavedModel, write_model
from tests.helpers import build


@pytest.fixture(scope="session")
def lean_plus(tmp_path_factory):
    """An MD-Gram+ with every signal and a small support set. It learns from the graph alone."""
    method = build("mdgram_plus", folds=4)
    path = tmp_path_factory.mktemp("model") / "model.safetensors"
    config = {f"mdgram_plus.{key}": value for key, value in asdict(method.settings).items()}
    config["model.type"] = "mdgram_plus"
    write_model(path, SavedModel(config, [], method.state_dict(), method.signals))
    return path
