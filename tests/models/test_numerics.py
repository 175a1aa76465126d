"""Hand-worked cases, and each fast path against the plain one."""

import math
import shutil

import numpy as np
import pytest
import torch

from models import encoder as encoder_module
from models import known
from models.arrays import centroids, unit
from models.encoder import load_encoder
from models.graph import Partition, build_graph, cohesion
from models.head import Head
from models.kmeans import kmeans, torch_kmeans
from models.losses import centroid_loss, contrastive_loss
from models.neighbours import approximate_neighbours, nearest_neighbours
from models.results import ModelError
from models.usnid import guided_kmeans
from tests.samples import TEXTS, save_tiny_encoder

CPU = torch.device("cpu")


def blobs(count, size, spread=0.15, width=32):
    rng = np.random.default_rng(0)
    truth = np.repeat(range(count), size)
    return unit(unit(rng.normal(size=(count, width)))[truth] + spread * rng.normal(size=(len(truth), width))), truth


def test_batches_without_padding_match_a_padded_batch(encoder):
    texts = [*TEXTS[::4], "word " * 500]
    inputs = encoder.tokenizer(texts, padding=True, truncation=True, max_length=128, return_tensors="pt").to(
        encoder.device
    )
    with torch.inference_mode():
        states = encoder.model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]
    np.testing.assert_allclose(encoder.encode(texts), unit(states.sum(dim=1).cpu().numpy()), atol=1e-5)


def test_an_encoder_in_a_folder_is_known_by_its_files_and_never_unpickled(encoder, tmp_path):
    folder = save_tiny_encoder(encoder, tmp_path / "tiny")
    assert load_encoder(folder).encode(["hi"]).shape == (1, 16)
    with pytest.raises(ModelError, match="have changed"):
        load_encoder(folder, "another revision")

    pickled = shutil.copytree(folder, tmp_path / "pickled", ignore=shutil.ignore_patterns("*.safetensors"))
    torch.save(load_encoder(folder).model.state_dict(), pickled / "pytorch_model.bin")
    with pytest.raises(ModelError, match="safetensors"):
        load_encoder(str(pickled))


def test_an_encoder_on_disk_needs_no_network(encoder, monkeypatch):
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("a connection was opened"))
    monkeypatch.setattr("httpx2.Client.send", lambda *_, **__: pytest.fail("a request was sent"))
    fresh = encoder_module._load.__wrapped__("sentence-transformers/all-MiniLM-L6-v2", None)
    assert fresh.revision == encoder.revision


def test_contrastive_loss_by_hand():
    views = torch.eye(2)
    # Each view has its twin at cosine 1 and two others at cosine 0.
    apart = contrastive_loss(views, views, torch.tensor([0, 1]), temperature=1)
    assert apart.item() == pytest.approx(math.log(math.e + 2) - 1)
    together = contrastive_loss(views, views, torch.tensor([0, 0]), temperature=1)
    assert together.item() == pytest.approx(math.log(math.e + 2) - 1 / 3)


def test_centroid_loss_by_hand():
    loss = centroid_loss(torch.eye(2), torch.eye(2), torch.tensor([0, -1]), temperature=0.5)
    assert loss.item() == pytest.approx(math.log(1 + math.exp(-2)))
    assert centroid_loss(torch.eye(2), torch.eye(2), torch.tensor([-1, -1]), temperature=0.5) == 0


def test_training_tightens_the_clusters():
    points, truth = blobs(6, 50)
    unlabelled = np.full(len(points), -1)
    head = Head(points, unlabelled, np.random.default_rng(0), CPU)

    def tightness():
        return np.sum(head.project() * centroids(head.project(), truth)[truth], axis=1).mean()

    before = tightness()
    head.train(100, nearest_neighbours(points, 10, CPU), truth)
    assert tightness() > before + 0.03


def test_faiss_and_torch_k_means_agree_and_keep_the_order_of_the_start():
    points, truth = blobs(8, 400)
    start = points[::400][::-1].copy()
    found = kmeans(points, start, iterations=5)
    assert np.array_equal(found, torch_kmeans(points, start, 5, CPU))
    assert np.mean(found == 7 - truth) > 0.98


def test_guided_k_means_keeps_labels_and_every_cluster():
    points, truth = blobs(2, 20, spread=0.01)
    before, labels = truth.copy(), np.full(40, -1)
    before[[5, 25]] = 2
    before[0] = labels[0] = 1
    after = guided_kmeans(points, before, labels)
    assert (after[0], set(after)) == (1, {0, 1, 2})


def test_neighbours_match_a_full_sort_and_the_approximation_comes_close():
    points, _ = blobs(40, 200)
    exact = nearest_neighbours(points, 10, CPU)
    similarity = points[:50] @ points.T
    np.testing.assert_allclose(np.take_along_axis(similarity, exact[:50], 1), -np.sort(-similarity)[:, 1:11], atol=1e-6)
    approximate = approximate_neighbours(points, 10)
    assert np.mean([len(set(a) & set(b)) for a, b in zip(exact, approximate, strict=True)]) > 9.7


def test_totals_match_the_plain_computation():
    points, truth = blobs(4, 10)
    graph = build_graph(nearest_neighbours(points, 5, CPU))
    regrouped = Partition.of(truth, points, graph).regrouped(np.array([0, 0, 2, 3]))
    afresh = Partition.of(regrouped.groups, points, graph)
    np.testing.assert_allclose(regrouped.affinity(), afresh.affinity(), atol=1e-5)
    pairs = (points[:20] @ points[:20].T)[np.triu_indices(20, 1)]
    assert cohesion(afresh.sizes, afresh.sums)[0] == pytest.approx(pairs.mean(), abs=1e-5)


def test_labels_spread_the_same_in_blocks_as_at_once(monkeypatch):
    points, truth = blobs(7, 30)
    graph = build_graph(nearest_neighbours(points, 10, CPU))
    labels = np.where((np.arange(len(truth)) % 5 == 0) & (truth < 5), truth, -1)
    at_once = known.KnownIntents(labels, points, graph).adopt(truth // 2)
    monkeypatch.setattr(known, "_INTENTS_AT_ONCE", 2)
    assert np.array_equal(known.KnownIntents(labels, points, graph).adopt(truth // 2), at_once)
    # Intents 4 and 5 came as one community, and only the first is known.
    assert np.mean(at_once == truth) > 0.95
