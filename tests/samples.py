"""Invented, model-labelled messages."""

import json
from pathlib import Path

import torch
from transformers import BertConfig, BertModel

ROOT = Path(__file__).parent.parent
_DATA = json.loads((ROOT / "tests/data/messages.json").read_text(encoding="utf-8"))

FIVE_INTENTS = _DATA["five_intents"]
GIFT_CARDS = _DATA["gift_cards"]
UNRELATED = _DATA["unrelated"]
LANGUAGES = _DATA["languages"]

TEXTS = [text for texts in FIVE_INTENTS.values() for text in texts]
TRUTH = [intent for intent, texts in FIVE_INTENTS.items() for _ in texts]
SAMPLE_LOG = ROOT / "examples/support_log.csv"


def labels_for(per_intent, *intents):
    """Labels for the first rows of the given intents, and None for the other rows of TEXTS."""
    return [
        intent if intent in intents and position < per_intent else None
        for intent, texts in FIVE_INTENTS.items()
        for position in range(len(texts))
    ]


REFUND, PASSWORD, DELIVERY, ADDRESS, PERSON = (texts[0] for texts in FIVE_INTENTS.values())


def save_tiny_encoder(encoder, folder):
    """A real BERT with random weights, and the given encoder's tokenizer."""
    torch.manual_seed(0)
    config = BertConfig(hidden_size=16, num_hidden_layers=2, num_attention_heads=2, intermediate_size=16)
    BertModel(config).save_pretrained(folder)
    encoder.tokenizer.save_pretrained(folder)
    return str(folder)
