import io
import json

import pandas as pd
import pytest

from graphgym_mdgram import LinkPredictor
from graphgym_mdgram.cli.main import main
from graphgym_mdgram.gym.run import pretrain
from graphgym_mdgram.io.model_file import read_model
from graphgym_mdgram.predict.predictor import PRETRAINED
from tests.helpers import python, small_graph


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph, names = small_graph(), pd.Index(["=1+1", "007", "NA", *(f"n{i}" for i in range(117))])
    source, target = (names[end] for end in graph.edges.numpy())
    pd.DataFrame({"source": source, "target": target}).to_csv("edges.csv", index=False)
    pd.DataFrame(graph.x.numpy(), names.rename("id")).to_csv("nodes.csv")


def read(source):
    return pd.read_csv(source, dtype={"source": str, "target": str}, keep_default_na=False)


def test_top_links_equal_the_apis_and_only_csv_is_escaped(capfd):
    main(["predict", "edges.csv", "--features", "nodes.csv", "--top", "3"])
    main(["predict", "edges.csv", "--features", "nodes.csv", "--top", "3", "--out", "o.parquet"])
    shown, expected = capfd.readouterr(), LinkPredictor().fit("edges.csv", "nodes.csv").top_k(3)
    assert shown.err.startswith("120 nodes,")
    with pd.option_context("mode.string_storage", "pyarrow"):  # the default from pandas 3 on
        pd.testing.assert_frame_equal(pd.read_parquet("o.parquet"), expected)
    restored = read(io.StringIO(shown.out)).replace("'=1+1", "=1+1")
    assert "\n'=1+1," in shown.out
    pd.testing.assert_frame_equal(restored, expected, check_dtype=False)


def test_pairs_get_one_row_each_in_order_and_our_output_reads_back(tmp_path):
    (tmp_path / "pairs.txt").write_text("n9 NA\n007 =1+1\nNA n9\n")
    main(["predict", "edges.csv", "--pairs", "pairs.txt", "--out", "a.csv"])
    main(["predict", "edges.csv", "--pairs", "a.csv", "--out", "b.csv"])
    links = read("b.csv")
    assert list(links["source"]) == ["n9", "007", "NA"] and links["score"][0] == links["score"][2]
    assert links.equals(read("a.csv"))


def test_nothing_is_overwritten_by_a_mistake(tmp_path):
    before = (tmp_path / "edges.csv").read_text()
    (tmp_path / "link.csv").symlink_to("edges.csv")
    with pytest.raises(SystemExit, match="also an input"):
        main(["predict", "edges.csv", "--out", "link.csv"])
    with pytest.raises(SystemExit, match="Did you mean 'target'"):
        main(["predict", "edges.csv", "--columns", "source,targt", "--out", "nodes.csv"])
    assert (tmp_path / "edges.csv").read_text() == before and len(read("nodes.csv")) == 120


def test_evaluate_sets_the_model_beside_the_heuristics(capsys):
    main(["evaluate", "edges.csv", "--features", "nodes.csv", "--hide", "0.3", "--json"])
    methods = json.loads(capsys.readouterr().out)["methods"]
    assert (
        0.85 < methods["model"]["auc"] < 0.995
        and methods["model"]["auc"] > methods["degree"]["auc"]
    )
    main(["evaluate", "edges.csv"])
    assert "the best heuristic" in (text := capsys.readouterr().out) and "cosine" not in text


def test_a_saved_fit_serves_filters_reasons_and_new_nodes(tmp_path):
    def predict(*arguments):
        main(["predict", "--fitted", "fit", "--out", "o.csv", *arguments])
        return read("o.csv")

    main(["fit", "edges.csv", "--features", "nodes.csv", "--updates", "2", "--out", "fit"])
    main(["predict", "edges.csv", "--features", "nodes.csv", "--updates", "2", "--out", "all.csv"])
    whole = read("all.csv")
    pd.testing.assert_frame_equal(predict(), whole, rtol=1e-3)

    first = whole[whole["source"] == "007"]
    first[:2].to_csv("seen.csv", index=False)
    (tmp_path / "targets.txt").write_text("\n".join(first["target"][:6]))
    links = predict("--for", "007", "--among", "targets.txt", "--exclude", "seen.csv")
    assert list(links["target"]) == list(first["target"][2:6])
    assert list(predict("--for", "NA,007", "--top", "1")["source"]) == ["NA", "007"]
    best = predict("--best", "3", "--explain")
    assert list(best["score"]) == pytest.approx(list(whole["score"].nlargest(6)[::2]), rel=1e-3)
    assert best["reason"].str.contains("common neighbour.*raised by").all()

    (tmp_path / "more.csv").write_text("source,target\nnew,n1\nnew,n2\n")
    main(["fit", "more.csv", "--fitted", "fit", "--out", "fit"])
    assert len(set(predict("--for", "new")["target"]) - {"n1", "n2"}) == 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("predict", "Name the EDGES"),
        ("predict edges.csv --fitted MODEL", "EDGES does not go with --fitted"),
        ("predict --fitted MODEL --kind directed", "--kind does not go with --fitted"),
        ("predict --fitted MODEL --updates 3", "--updates does not go with --fitted"),
        ("predict --fitted MODEL", "holds a model but no graph"),
        ("predict --fitted edges.csv", "not a model"),
        ("predict edges.csv --pairs edges.csv --for n1", "--for does not go with --pairs"),
        ("predict edges.csv --for n1,nobody", "'nobody' is not in the graph"),
        ("predict edges.csv --for nodes.csv --out nodes.csv", "also an input"),
        ("fit edges.csv --out edges.csv", "also an input"),
        ("fit edges.csv --out -", "Name a file"),
        ("fit --fitted MODEL --out fit", "to add to the saved fit"),
    ],
)
def test_mistakes_are_named_before_any_fit(arguments, message, monkeypatch):
    monkeypatch.delattr(LinkPredictor, "fit")
    with pytest.raises(SystemExit, match=message):
        main([str(PRETRAINED) if word == "MODEL" else word for word in arguments.split()])


def test_pretraining_writes_a_model_that_predict_takes(domains, tmp_path):
    lean = "optim.max_epoch 1 mdgram_plus.generated_tasks 1 mdgram_plus.resplits 0 domains.graphs 1"
    pretrain.main(
        [str(domains), "--exclude", "alpha+omega", "--out", "m.safetensors", *lean.split()]
    )
    main(["predict", "edges.csv", "--model", "m.safetensors", "--out", "o.csv"])
    assert read_model(tmp_path / "m.safetensors").sources == ["bare", "gamma"]
    assert (read("o.csv").groupby("source").size() == 10).all()


@pytest.mark.parametrize(
    "arguments", [["--help"], ["predict", "absent.csv"], ["predict", "edges.csv", "--top", "0"]]
)
def test_help_and_usage_errors_do_not_import_torch(arguments):
    result = python("-X", "importtime", "-m", "graphgym_mdgram.cli", *arguments)
    assert result.returncode == (0 if arguments == ["--help"] else 2)
    assert "argparse" in result.stderr and "torch" not in result.stderr
