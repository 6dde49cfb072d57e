"""Loads the model, once in each member of the pool. It also runs under plain Python."""

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"

tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1  # The pool's members use the other cores.
model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options, ["CPUExecutionProvider"])


def embed(sentence: str) -> np.ndarray:
    """384 numbers, of length 1: the dot product of two embeddings is their cosine similarity."""
    ids = np.array([tokenizer.encode(sentence, padding=None).ids], np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    (tokens,) = model.run(["last_hidden_state"], inputs)
    mean = tokens[0].mean(axis=0)
    return mean / np.linalg.norm(mean)
