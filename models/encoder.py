"""A mean-pooling sentence encoder (USNID, equation 1), loaded from the hub's cache or from a folder."""

import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, chain, groupby
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError
from huggingface_hub.utils.tqdm import disable_progress_bars
from transformers import AutoModel, AutoTokenizer
from transformers.utils import logging as transformers_logging

from models.arrays import Vectors, unit
from models.english import UNRELATED_SENTENCES
from models.results import ModelError

MAX_TOKENS = 128
BATCH_TOKENS = {"cpu": 1024, "cuda": 32_768}
_FILES = ["config.json", "model*.safetensors*", "tokenizer*", "special_tokens_map.json", "vocab.*", "merges.txt"]


def default_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Encoder:
    def __init__(self, folder: Path, revision: str, device: torch.device) -> None:
        self.revision = revision
        self.device = device
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.model = AutoModel.from_pretrained(folder, use_safetensors=True, dtype=torch.float32).to(device).eval()
        self.width: int = self.model.config.hidden_size
        # Some architectures keep two positions for padding.
        self._max_tokens = min(MAX_TOKENS, self.model.config.max_position_embeddings - 2)

    def encode(self, texts: Sequence[str], on_batch: Callable[[list[str]], None] | None = None) -> Vectors:
        """Unit vectors, shape (texts, width). Texts are cut after MAX_TOKENS tokens."""
        vectors = np.empty((len(texts), self.width), dtype=np.float32)
        token_ids = self.tokenize(texts)
        for batch in _equal_length_batches(token_ids, BATCH_TOKENS[self.device.type]):
            with torch.inference_mode():
                inputs = torch.tensor([token_ids[i] for i in batch], device=self.device)
                vectors[batch] = self.model(input_ids=inputs).last_hidden_state.mean(dim=1).cpu().numpy()
            if on_batch:
                on_batch([texts[i] for i in batch])
        return unit(vectors)

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        if not texts:
            return []
        return self.tokenizer(list(texts), truncation=True, max_length=self._max_tokens)["input_ids"]

    def input_embeddings(self, words: Sequence[str]) -> Vectors:
        """The mean of each word's token embeddings (CsePL, equation 3), at unit length."""
        if not words:
            return np.zeros((0, self.width), dtype=np.float32)
        pieces = self.tokenizer(list(words), add_special_tokens=False)["input_ids"]
        flat = torch.tensor([*chain.from_iterable(pieces)], dtype=torch.int64, device=self.device)
        starts = torch.tensor([0, *accumulate(map(len, pieces[:-1]))], device=self.device)
        table = self.model.get_input_embeddings().weight.detach()
        return unit(torch.nn.functional.embedding_bag(flat, table, starts).cpu().numpy())

    @cached_property
    def chance_similarity(self) -> float:
        """The cosine of unrelated texts, which is near 0 for some encoders and 0.7 for others."""
        vectors = self.encode(UNRELATED_SENTENCES)
        return float(np.mean((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]))


def load_encoder(name: str, revision: str | None = None) -> Encoder:
    """`name` is a folder or a hub name. The network is used only when the model is not on disk."""
    disable_progress_bars()
    transformers_logging.disable_progress_bar()
    transformers_logging.set_verbosity_error()
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        encoder = _load(name, revision)
    except Exception as error:
        raise ModelError(
            f"The encoder {name} could not be loaded. It must be a folder or a hub name with safetensors weights, "
            f"and a hub model needs the internet once. {type(error).__name__}: {str(error)[:300]}"
        ) from error
    if revision not in (None, encoder.revision):
        raise ModelError(f"The files of the encoder {name} have changed since the job ran. Run a new job.")
    return encoder


@lru_cache(maxsize=3)
def _load(name: str, revision: str | None) -> Encoder:
    folder = Path(name).expanduser()
    if folder.is_dir():
        return Encoder(folder, _digest(folder), default_device())
    try:
        folder = Path(snapshot_download(name, revision=revision, allow_patterns=_FILES, local_files_only=True))
        return Encoder(folder, folder.name, default_device())
    except (LocalEntryNotFoundError, OSError, ValueError):
        # Not there, or left incomplete by an interrupted download.
        folder = Path(snapshot_download(name, revision=revision, allow_patterns=_FILES))
        return Encoder(folder, folder.name, default_device())


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted({path for pattern in _FILES for path in folder.glob(pattern)}):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:40]


def _equal_length_batches(token_ids: list[list[int]], budget: int) -> Iterator[list[int]]:
    """Texts of one length need no padding and no mask."""
    order = sorted(range(len(token_ids)), key=lambda i: len(token_ids[i]))
    for length, group in groupby(order, key=lambda i: len(token_ids[i])):
        rows, size = list(group), max(1, budget // length)
        for start in range(0, len(rows), size):
            yield rows[start : start + size]
