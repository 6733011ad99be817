"""GraphGym's flags of ``run/configs_gen.py``."""

from collections import Counter

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.graphgym.utils.agg_runs import name_to_dict
from torch_geometric.graphgym.utils.comp_budget import match_baseline_cfg

from graphgym_mdgram.gym.batch.grid import main
from graphgym_mdgram.gym.batch.sampling import Axis, random_points, size
from tests.helpers import ROOT

PLAIN = ROOT / "configs/plain/cora.yaml"
DESIGNS = "gnn.layers_mp mp [1,2,3,4]\ngnn.act act [relu,prelu]\noptim.base_lr lr [0.1,0.01,0.001]"


@pytest.fixture
def generate(tmp_path, monkeypatch):
    def generate(grid, *options, base=PLAIN):
        (tmp_path / "g.txt").write_text(grid)
        main(["--config", str(base), "--grid", "g.txt", *map(str, options)])
        return sorted(tmp_path.glob("configs/*/*.yaml"))

    monkeypatch.chdir(tmp_path)
    return generate


@given(
    st.lists(st.lists(st.integers(1, 4), min_size=1, max_size=3), min_size=1), st.integers(1, 40)
)
def test_samples_are_distinct_and_in_proportion(shapes, count):
    blocks = [[Axis("", "", list(range(length))) for length in shape] for shape in shapes]
    total = sum(map(size, blocks))
    points = [(id(point.block), *point.values) for point in random_points(blocks, count)]
    assert len(points) == len(set(points)) == min(count, total)
    drawn = Counter(point[0] for point in points)
    assert all(abs(drawn[id(block)] - len(points) * size(block) / total) < 1 for block in blocks)


def test_a_grid_too_large_to_list_is_sampled_repeatably(generate):
    values = list(range(1, 23))
    huge = f"seed s {values}\noptim.max_epoch e {values}\ngnn.dim_inner w {values}"
    with pytest.raises(SystemExit, match="more than 10,000"):
        generate(huge)
    first = generate(huge, "--sample", "--sample_num", 4)
    assert len(first) == 4 and generate(huge, "--sample", "--sample_num", 4) == first


def test_a_controlled_search_varies_each_alias_at_random_points(generate, tmp_path):
    (tmp_path / "dims.txt").write_text("mp act\n")
    paths = generate(DESIGNS, "--sample_alias", "dims.txt", "--sample_num", 3)
    names = [name_to_dict(path.stem) for path in paths]
    for alias, length in (("mp", 4), ("act", 2)):
        settings = Counter(str(name | {alias: None}) for name in names if name["sample"] == alias)
        assert list(settings.values()) == [length] * 3
    (tmp_path / "dims.txt").write_text("akt")
    with pytest.raises(SystemExit, match="Did you mean 'act'"):
        generate(DESIGNS, "--sample_alias", "dims.txt")


@pytest.mark.parametrize("base", [PLAIN, ROOT / "configs/mdgram.yaml"], ids=["gnn", "mdgram"])
def test_the_budget_gives_pygs_widths(generate, base):
    grid = "gnn.layers_mp mp [3,5]\nmodel.match_upper upper [True,False]"
    baseline, widths = yaml.safe_load(base.read_text()), set()
    head = {"head": baseline["dataset"]["task"]}  # which PyG's function does not fill in
    baseline["gnn"] |= head
    for path in generate(grid, "--config_budget", base, base=base):
        config = yaml.safe_load(path.read_text())
        widths.add(width := config["gnn"]["dim_inner"])
        config["gnn"] |= head | {"dim_inner": baseline["gnn"]["dim_inner"]}
        assert match_baseline_cfg(config, baseline, verbose=False)["gnn"]["dim_inner"] == width
    assert len(widths) == 4


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ("gnn.dim_inner w [8,16]", ["--config_budget", PLAIN], "changes nothing"),
        ("model.type m [heuristic]", ["--config_budget", PLAIN], "does not change the size"),
        ("seed s [1,2]", ["--sample_num", 1], "goes with --sample"),
    ],
)
def test_a_flag_without_effect_is_refused(generate, grid, options, message):
    with pytest.raises(SystemExit, match=message):
        generate(grid, *options, base=ROOT / "configs/mdgram.yaml")
